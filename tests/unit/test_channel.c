// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/channel.h"
#include "tests/unit/support.h"

static const struct weft_channel_header sample = {
	.flags = WEFT_CHANNEL_COUNTS,
	.lifetime_s = 3,
	.router_id = 0x0a000001,
	.stamp = { 4, 5, 6 },
	.sent_packets = 7,
	.received_packets = 8,
	.echo_epoch = 9,
	.echo = { 10, 11 },
	.loss_ppm = 12,
};

static bool is_read(struct weft_channel_header header, size_t size)
{
	uint8_t datagram[WEFT_CHANNEL_MAX_SIZE + WEFT_ADVERT_SIZE] = { 0 };
	size_t count;

	weft_channel_write(datagram, &header);
	return weft_channel_read(&header, &count, datagram, size);
}

static void the_header_has_the_documented_layout(void **state)
{
	static const uint8_t expected[WEFT_CHANNEL_HEADER_SIZE] = {
		1,	  2,	    0,	       3,	  10,	     0,
		0,	  1,	    [15] = 4,  [23] = 5,  [31] = 6,  [39] = 7,
		[47] = 8, [55] = 9, [63] = 10, [71] = 11, [75] = 12,
	};
	uint8_t datagram[WEFT_CHANNEL_HEADER_SIZE];
	struct weft_channel_header header;
	size_t count;

	weft_channel_write(datagram, &sample);
	assert_memory_equal(datagram, expected, sizeof(expected));
	assert_true(weft_channel_read(&header, &count, expected, sizeof(expected)));
	assert_int_equal(count, 0);
	weft_channel_write(datagram, &header);
	assert_memory_equal(datagram, expected, sizeof(expected));
}

static void only_whole_adverts_up_to_the_limit_are_read(void **state)
{
	assert_true(is_read(sample, WEFT_CHANNEL_MAX_SIZE));
	assert_false(is_read(sample, WEFT_CHANNEL_MAX_SIZE + WEFT_ADVERT_SIZE));
	assert_false(is_read(sample, WEFT_CHANNEL_HEADER_SIZE + 1));
	assert_false(is_read(sample, WEFT_CHANNEL_HEADER_SIZE - WEFT_ADVERT_SIZE));
}

static void a_field_out_of_range_makes_it_malformed(void **state)
{
	struct weft_channel_header bad[] = { sample, sample, sample, sample };

	bad[0].lifetime_s = 0;
	bad[1].lifetime_s = 61;
	bad[2].stamp.session = 0;
	bad[3].loss_ppm = WEFT_ALL_PPM + 1;
	for (size_t i = 0; i < COUNT(bad); i++)
		check(!is_read(bad[i], WEFT_CHANNEL_HEADER_SIZE), "case %zu was read", i);
}

static void an_advert_keeps_its_values_and_its_lack_of_one(void **state)
{
	const struct weft_advert sent = {
		7,
		{ .link_bandwidth = weft_bandwidth_of(400 * GBIT), .loss_ppm = 1000, .down = true }
	};
	uint8_t octets[WEFT_ADVERT_SIZE];
	struct weft_advert read;

	weft_advert_write(octets, &sent);
	read = weft_advert_read(octets);
	assert_int_equal(read.router_id, 7);
	assert_true(weft_advertised_equal(&read.values, &sent.values));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_header_has_the_documented_layout),
		cmocka_unit_test(only_whole_adverts_up_to_the_limit_are_read),
		cmocka_unit_test(a_field_out_of_range_makes_it_malformed),
		cmocka_unit_test(an_advert_keeps_its_values_and_its_lack_of_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
