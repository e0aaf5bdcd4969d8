// SPDX-License-Identifier: GPL-2.0-or-later
/* The channel's datagrams, and the counters in them as one end of a link takes them. */
#include "core/health.h"
#include "tests/fuzz/input.h"

#define MAX_STEPS 200

static void read_advert(const uint8_t *octets)
{
	struct weft_advert advert = weft_advert_read(octets), again;
	uint8_t written[WEFT_ADVERT_SIZE];

	weft_advert_write(written, &advert);
	again = weft_advert_read(written);
	fuzz_require(advert.values.loss_ppm <= WEFT_ALL_PPM && again.router_id == advert.router_id);
	fuzz_require(again.values.down == advert.values.down &&
		     again.values.link_bandwidth.present == advert.values.link_bandwidth.present);
}

static void take(struct fuzz_input *input, struct weft_health *health,
		 const struct weft_frames *frames, uint64_t now_ms)
{
	size_t size = fuzz_byte(input) ?: fuzz_number(input, 2), count;
	uint8_t *datagram = fuzz_octets(input, size);
	struct weft_channel_header header;

	if (weft_channel_read(&header, &count, datagram, size)) {
		for (size_t i = 0; i < count; i++)
			read_advert(datagram + WEFT_CHANNEL_HEADER_SIZE + i * WEFT_ADVERT_SIZE);
		weft_health_take(health, &header, frames, now_ms);
	}
	free(datagram);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	struct weft_health health = { .epoch = 1 };
	struct weft_frames frames = { 0 };
	uint64_t now_ms = 1;

	for (int step = 0; step < MAX_STEPS && input.size; step++) {
		uint8_t choice = fuzz_byte(&input);

		now_ms += (uint64_t)choice * choice;
		frames.sent += fuzz_byte(&input);
		frames.received += fuzz_byte(&input);
		frames.damaged += choice >> 7;
		if (choice & 1)
			take(&input, &health, &frames, now_ms);
		else
			weft_health_tick(&health, &frames, now_ms);
		fuzz_require(weft_health_received_ppm(&health) <= WEFT_ALL_PPM);
		fuzz_require(weft_health_sent_ppm(&health, now_ms) <= WEFT_ALL_PPM);
	}
	return 0;
}

int main(void)
{
	fuzz_run();
}
