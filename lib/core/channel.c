// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/channel.h"
#include "core/octets.h"

#define VERSION 1
#define ADVERT_DOWN 1
/* A NaN. */
#define NO_BANDWIDTH UINT32_MAX

static void put(uint8_t **at, size_t size, uint64_t number)
{
	weft_octets_put(*at, size, number);
	*at += size;
}

static uint64_t get(const uint8_t **at, size_t size)
{
	*at += size;
	return weft_octets_get(*at - size, size);
}

void weft_channel_write(uint8_t datagram[WEFT_CHANNEL_HEADER_SIZE],
			const struct weft_channel_header *header)
{
	put(&datagram, 1, VERSION);
	put(&datagram, 1, header->flags);
	put(&datagram, 2, header->lifetime_s);
	put(&datagram, 4, header->router_id);
	put(&datagram, 8, header->stamp.session);
	put(&datagram, 8, header->stamp.sequence);
	put(&datagram, 8, header->stamp.clock_ms);
	put(&datagram, 8, header->sent_packets);
	put(&datagram, 8, header->received_packets);
	put(&datagram, 8, header->echo_epoch);
	put(&datagram, 8, header->echo.sent);
	put(&datagram, 8, header->echo.received);
	put(&datagram, 4, header->loss_ppm);
	put(&datagram, 4, 0);
}

bool weft_channel_read(struct weft_channel_header *header, size_t *count, const uint8_t *datagram,
		       size_t size)
{
	if (size < WEFT_CHANNEL_HEADER_SIZE || size > WEFT_CHANNEL_MAX_SIZE ||
	    (size - WEFT_CHANNEL_HEADER_SIZE) % WEFT_ADVERT_SIZE || get(&datagram, 1) != VERSION)
		return false;

	*count = (size - WEFT_CHANNEL_HEADER_SIZE) / WEFT_ADVERT_SIZE;
	header->flags = get(&datagram, 1);
	header->lifetime_s = get(&datagram, 2);
	header->router_id = get(&datagram, 4);
	header->stamp.session = get(&datagram, 8);
	header->stamp.sequence = get(&datagram, 8);
	header->stamp.clock_ms = get(&datagram, 8);
	header->sent_packets = get(&datagram, 8);
	header->received_packets = get(&datagram, 8);
	header->echo_epoch = get(&datagram, 8);
	header->echo.sent = get(&datagram, 8);
	header->echo.received = get(&datagram, 8);
	header->loss_ppm = get(&datagram, 4);
	return header->stamp.session && header->lifetime_s &&
	       header->lifetime_s <= WEFT_CHANNEL_MAX_LIFETIME_S &&
	       header->loss_ppm <= WEFT_ALL_PPM;
}

static uint32_t bits_of(struct weft_bandwidth bandwidth)
{
	return bandwidth.present ? weft_bandwidth_to_float(bandwidth.bytes_per_s) : NO_BANDWIDTH;
}

void weft_advert_write(uint8_t octets[WEFT_ADVERT_SIZE], const struct weft_advert *advert)
{
	put(&octets, 4, advert->router_id);
	put(&octets, 1, advert->values.down ? ADVERT_DOWN : 0);
	put(&octets, 3, advert->values.loss_ppm);
	put(&octets, 4, bits_of(advert->values.link_bandwidth));
	put(&octets, 4, bits_of(advert->values.path_bandwidth));
}

struct weft_advert weft_advert_read(const uint8_t octets[WEFT_ADVERT_SIZE])
{
	struct weft_advert advert = { .router_id = get(&octets, 4) };
	uint32_t loss_ppm;

	advert.values.down = get(&octets, 1) & ADVERT_DOWN;
	loss_ppm = get(&octets, 3);
	advert.values.loss_ppm = loss_ppm < WEFT_ALL_PPM ? loss_ppm : WEFT_ALL_PPM;
	advert.values.link_bandwidth = weft_bandwidth_from_float(get(&octets, 4));
	advert.values.path_bandwidth = weft_bandwidth_from_float(get(&octets, 4));
	return advert;
}
