// SPDX-License-Identifier: GPL-2.0-or-later
/* Two ends watch a simulated link, on which packets and datagrams queue together. */
#include "core/flaps.h"
#include "core/health.h"
#include "tests/unit/support.h"

#define TICK_MS 100
#define QUEUE_MS 4096

struct end {
	struct weft_health health;
	struct weft_frames frames;
	uint64_t stalled_until_ms;

	/* Of what this end sends. */
	unsigned int packets_per_ms, loss_ppm, delay_ms, tests;
	uint64_t last_due_ms;
	unsigned int due[QUEUE_MS];
	struct datagram {
		uint64_t due_ms;
		struct weft_channel_header header;
	} datagrams[QUEUE_MS];
	size_t written, read;
};

static struct end ends[2];
static struct weft_random chance;
static uint64_t now_ms;

static void start(unsigned int packets_per_ms)
{
	chance = (struct weft_random){ 1 };
	now_ms = 1000;
	memset(ends, 0, sizeof(ends));
	for (size_t i = 0; i < 2; i++) {
		ends[i].health.epoch = 100 * (i + 1);
		ends[i].delay_ms = 1;
	}
	ends[0].packets_per_ms = packets_per_ms;
}

/* Returns whether it will arrive. */
static bool send_packet(struct end *end)
{
	bool lost = weft_random_below(&chance, WEFT_ALL_PPM) < end->loss_ppm;

	end->frames.sent++;
	if (end->last_due_ms < now_ms + end->delay_ms)
		end->last_due_ms = now_ms + end->delay_ms;
	end->due[end->last_due_ms % QUEUE_MS] += !lost;
	return !lost;
}

static void tick(struct end *end)
{
	struct weft_channel_header header = { 0 };

	weft_health_tick(&end->health, &end->frames, now_ms);
	weft_health_write(&end->health, &header, true);
	if (send_packet(end))
		end->datagrams[end->written++ % QUEUE_MS] =
			(struct datagram){ end->last_due_ms, header };
	end->tests = weft_health_test_packets(&end->health, now_ms);
}

static void step(struct end *end, struct end *other, uint64_t phase_ms)
{
	end->frames.received += other->due[now_ms % QUEUE_MS];
	other->due[now_ms % QUEUE_MS] = 0;
	for (unsigned int i = 0; i < end->packets_per_ms; i++)
		send_packet(end);
	if (now_ms < end->stalled_until_ms)
		return;

	while (other->read < other->written &&
	       other->datagrams[other->read % QUEUE_MS].due_ms <= now_ms)
		weft_health_take(&end->health, &other->datagrams[other->read++ % QUEUE_MS].header,
				 &end->frames, now_ms);
	if (now_ms % TICK_MS == phase_ms)
		tick(end);
	for (; end->tests && now_ms % TICK_MS == phase_ms + TICK_MS / 2; end->tests--)
		send_packet(end);
}

/* Returns how long it took for the first end to find its link lossy or not, up to the limit. */
static uint64_t run_until(bool lossy, uint64_t limit_ms)
{
	uint64_t started_ms = now_ms;

	for (; now_ms - started_ms < limit_ms; now_ms++) {
		if ((weft_health_sent_ppm(&ends[0].health, now_ms) > 0) == lossy)
			break;
		step(&ends[0], &ends[1], 0);
		step(&ends[1], &ends[0], 37);
	}
	return now_ms - started_ms;
}

static void expect_found(unsigned int loss_ppm, uint64_t limit_ms)
{
	assert_int_equal(run_until(true, 3000), 3000);
	ends[0].loss_ppm = loss_ppm;
	check(run_until(true, limit_ms) < limit_ms, "%u ppm went unseen", loss_ppm);
}

static void loss_is_found_in_time_and_in_its_direction(void **state)
{
	static const struct {
		unsigned int ppm, limit_ms;
	} cases[] = { { 500000, 1000 }, { 10000, 3000 }, { 1000, 30000 } };

	for (size_t i = 0; i < COUNT(cases); i++) {
		start(1);
		expect_found(cases[i].ppm, cases[i].limit_ms);
		run_until(false, 60000);
		check_near("rate", weft_health_sent_ppm(&ends[0].health, now_ms), cases[i].ppm,
			   0.4 * cases[i].ppm);
		assert_int_equal(weft_health_received_ppm(&ends[0].health), 0);
	}
}

static void a_packet_a_second_is_nearly_always_found_in_time(void **state)
{
	unsigned int late = 0;

	for (uint64_t seed = 1; seed <= 200; seed++) {
		start(1);
		chance = (struct weft_random){ seed };
		run_until(true, 1500);
		ends[0].loss_ppm = 1000;
		late += run_until(true, 30000) == 30000;
	}
	assert_in_range(late, 0, 4);
}

static void queues_bursts_and_stalls_are_no_loss(void **state)
{
	start(0);
	for (int i = 0; i < 2000; i++) {
		struct end *end = &ends[weft_random_below(&chance, 2)];
		uint64_t for_ms = 1 + weft_random_below(&chance, 600);

		end->packets_per_ms =
			weft_random_below(&chance, 2) * weft_random_below(&chance, 20);
		end->delay_ms = 1 + random_magnitude(&chance, 10);
		end->stalled_until_ms = now_ms + random_magnitude(&chance, 11);
		assert_int_equal(run_until(true, for_ms), for_ms);
		assert_int_equal(weft_health_received_ppm(&ends[0].health), 0);
	}
}

static void packets_that_are_counted_twice_hide_no_later_loss(void **state)
{
	start(1);
	run_until(true, 5000);
	ends[1].frames.received += 5000;
	ends[1].frames.doubtful += 5000;
	expect_found(10000, 3000);
}

static void one_burst_of_loss_drains_nothing(void **state)
{
	start(10);
	run_until(true, 3000);
	ends[0].loss_ppm = WEFT_ALL_PPM;
	run_until(true, 50);
	ends[0].loss_ppm = 0;
	assert_int_equal(run_until(true, 60000), 60000);
}

static void counters_that_start_over_are_no_loss(void **state)
{
	start(10);
	for (size_t i = 0; i < 4; i++) {
		assert_int_equal(run_until(true, 5003), 5003);
		ends[i % 2].frames = (struct weft_frames){ 0 };
	}
}

static void a_drained_link_is_tested_and_returns_later_each_time(void **state)
{
	uint64_t held_ms[2];

	start(0);
	for (size_t i = 0; i < COUNT(held_ms); i++) {
		ends[0].packets_per_ms = 1;
		expect_found(10000, 3000);
		ends[0].packets_per_ms = 0;
		assert_int_equal(run_until(false, 200000), 200000);
		ends[0].loss_ppm = 0;
		held_ms[i] = run_until(false, 200000);
	}
	assert_in_range(held_ms[0], 5000, 12000);
	assert_in_range(held_ms[1], 15000, 22000);
}

static void damaged_packets_tell_of_loss_with_no_neighbor(void **state)
{
	struct weft_health health = { .epoch = 1 };
	struct weft_frames frames = { 0 };

	for (now_ms = TICK_MS; now_ms < 5000; now_ms += TICK_MS) {
		frames.received += 990;
		frames.damaged += 10;
		weft_health_tick(&health, &frames, now_ms);
	}
	check_near("rate", weft_health_received_ppm(&health), 10000, 500);
}

static uint32_t after_uncorrected(struct weft_health *health, uint64_t per_s, int seconds)
{
	static uint64_t blocks;

	while (seconds--) {
		now_ms += 1000;
		weft_health_take_fec(health, blocks += per_s, 400 * GBIT, now_ms);
		weft_health_tick(health, NULL, now_ms);
	}
	return weft_health_received_ppm(health);
}

static void uncorrected_blocks_tell_of_loss_on_an_idle_link(void **state)
{
	struct weft_health health = { .epoch = 1 };

	assert_int_equal(after_uncorrected(&health, 100, 60), 0);
	check_near("1% of 78 million", after_uncorrected(&health, 781250, 4), 10000, 500);
	assert_int_equal(after_uncorrected(&health, 0, 12), 0);
}

static void a_link_that_keeps_flapping_is_held_for_a_while(void **state)
{
	struct weft_flaps flaps = { 0 };

	for (now_ms = 0; now_ms < 600000; now_ms += 30000) {
		weft_flaps_note(&flaps, now_ms);
		assert_false(weft_flaps_hold(&flaps, now_ms));
	}
	for (int i = 0; i < 6; i++, now_ms += 5000)
		weft_flaps_note(&flaps, now_ms);
	assert_true(weft_flaps_hold(&flaps, now_ms + 15000));
	for (int i = 0; i < 1000; i++)
		weft_flaps_note(&flaps, now_ms);
	assert_false(weft_flaps_hold(&flaps, now_ms + 60001));
}

static void a_link_is_idle_only_while_neither_end_sends(void **state)
{
	start(0);
	run_until(true, 2000);
	assert_false(weft_health_is_idle(&ends[1].health, now_ms));
	run_until(true, 2000);
	for (size_t i = 0; i < 2; i++)
		assert_true(weft_health_is_idle(&ends[i].health, now_ms));

	ends[0].packets_per_ms = 1;
	run_until(true, 2 * TICK_MS);
	for (size_t i = 0; i < 2; i++)
		assert_false(weft_health_is_idle(&ends[i].health, now_ms));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loss_is_found_in_time_and_in_its_direction),
		cmocka_unit_test(a_packet_a_second_is_nearly_always_found_in_time),
		cmocka_unit_test(queues_bursts_and_stalls_are_no_loss),
		cmocka_unit_test(packets_that_are_counted_twice_hide_no_later_loss),
		cmocka_unit_test(one_burst_of_loss_drains_nothing),
		cmocka_unit_test(counters_that_start_over_are_no_loss),
		cmocka_unit_test(a_drained_link_is_tested_and_returns_later_each_time),
		cmocka_unit_test(damaged_packets_tell_of_loss_with_no_neighbor),
		cmocka_unit_test(uncorrected_blocks_tell_of_loss_on_an_idle_link),
		cmocka_unit_test(a_link_that_keeps_flapping_is_held_for_a_while),
		cmocka_unit_test(a_link_is_idle_only_while_neither_end_sends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
