// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/bandwidth.h"
#include "core/sensor.h"
#include "tests/unit/support.h"

struct port {
	struct weft_sensor sensor;
	struct weft_sensor_config config;
	struct weft_sample sample;
	struct weft_random random;
	uint64_t now_ms;
	unsigned int announcements;
};

static struct port port_of(uint64_t speed_bytes_per_s)
{
	return (struct port){
		.config = weft_sensor_defaults,
		.sample.speed_bytes_per_s = speed_bytes_per_s,
		.now_ms = 1000000,
	};
}

static bool tick(struct port *port, double load, uint64_t elapsed_ms)
{
	bool announced;

	port->now_ms += elapsed_ms;
	port->sample.sent_bytes +=
		(uint64_t)(load * (double)(port->sample.speed_bytes_per_s * elapsed_ms) / 1000);
	weft_sensor_sample(&port->sensor, &port->config, &port->sample, port->now_ms);
	announced = weft_sensor_announce(&port->sensor, &port->config, &port->random, port->now_ms);
	port->announcements += announced;
	return announced;
}

/* The congestion in permille after a steady load, or -1 if there is none. */
static int after(struct port *port, double load, unsigned int ticks)
{
	struct weft_congestion congestion;

	while (ticks--)
		tick(port, load, 100);
	congestion = weft_sensor_read(&port->sensor, &port->config, port->now_ms);
	return congestion.present ? congestion.permille : -1;
}

static void each_factor_counts_alone_at_any_speed(void **state)
{
	static const struct {
		const char *name;
		uint64_t mbit;
		double load;
		uint64_t queue_bytes, latency_ns;
		int permille;
	} cases[] = {
		{ "10M, half used", 10, 0.5, 0, 0, 400 },
		{ "10M, two packets queued", 10, 0.01, 3000, 2400000, 8 },
		{ "10M, long queue", 10, 0.01, 64000, 0, 504 },
		{ "10M, long delay", 10, 0.05, 0, 50000000, 520 },
		{ "800G, idle", 800000, 0, 0, 0, 0 },
		{ "800G, full", 800000, 1, 0, 0, 800 },
		{ "800G, a microsecond queued", 800000, 0.01, 100000, 2000, 8 },
		{ "800G, long queue", 800000, 0.01, 8000000, 0, 504 },
		{ "800G, long delay", 800000, 1e-6, 0, 500000, 500 },
		{ "800G, a lone packet is late", 800000, 1e-7, 0, 500000, 0 },
		{ "800G, overloaded", 800000, 1, 8000000, 500000, 950 },
		{ "absurd values", 800000, 900, UINT64_MAX, UINT64_MAX, 950 },
		{ "unknown speed", 0, 1, 0, 0, -1 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct port port = port_of(cases[i].mbit * WEFT_BYTES_PER_MBIT);

		port.sample.queue_bytes = cases[i].queue_bytes;
		port.sample.latency_ns = cases[i].latency_ns;
		check_near(cases[i].name, after(&port, cases[i].load, 30), cases[i].permille, 1);
	}
}

static void weights_and_thresholds_are_configurable(void **state)
{
	struct port port = port_of(GBIT);

	port.config.factors[WEFT_FACTOR_UTILIZATION] = (struct weft_factor_config){ 100, 50, 90 };
	port.config.factors[WEFT_FACTOR_QUEUE].weight_percent = 0;
	port.config.half_life_ms = 0;
	port.sample.queue_bytes = 1000000;
	assert_int_equal(after(&port, 0.5, 2), 0);
	assert_int_equal(after(&port, 0.6, 1), 250);
	assert_int_equal(after(&port, 0.95, 1), 1000);
}

static void pauses_and_marks_count_even_on_a_port_that_sends_little(void **state)
{
	struct port port = port_of(GBIT);

	port.sample.paused_percent = 10;
	check_near("paused", after(&port, 0, 30), 310, 1);
	port.sample.paused_percent = 100;
	check_near("stopped", after(&port, 0, 30), 900, 1);

	port.sample.paused_percent = 0;
	for (int i = 0; i < 40; i++) {
		port.sample.sent_packets += 100;
		port.sample.marked_packets += 4;
		tick(&port, 0, 100);
	}
	check_near("marked", after(&port, 0, 0), 100, 1);

	port.sample.sent_packets += 100;
	port.sample.marked_packets = 0;
	assert_in_range(after(&port, 0, 1), 50, 100);
}

static void a_surge_is_announced_at_once_but_a_spike_is_not(void **state)
{
	struct port port = port_of(GBIT);

	after(&port, 0.1, 30);
	after(&port, 1, 1);
	assert_in_range(port.sensor.announced.permille, 80, 300);
	after(&port, 0.1, 300);

	after(&port, 1, 2);
	assert_int_equal(port.sensor.announced.permille, 800);
	after(&port, 1, 3);
	after(&port, 0.1, 2);
	assert_int_equal(port.sensor.announced.permille, 80);
}

static void bursts_that_keep_coming_are_not_all_surges(void **state)
{
	struct port port = port_of(GBIT);
	unsigned int surges = 0;

	after(&port, 0, 10);
	for (int i = 0; i < 100; i++) {
		surges += after(&port, 1, 3) == 800;
		surges += after(&port, 0, 3) == 0;
	}
	assert_in_range(surges, 2, 2 + 30);
}

static void smoothing_goes_by_time_and_not_by_samples(void **state)
{
	struct port even = port_of(GBIT), uneven = port_of(GBIT);

	after(&even, 0, 5);
	after(&uneven, 0, 5);
	tick(&uneven, 0.4, 7);
	tick(&uneven, 0.4, 0);
	tick(&uneven, 0.4, 493);
	assert_int_equal(after(&even, 0.4, 5), 240); /* two half-lives */
	assert_int_equal(after(&uneven, 0.4, 0), 240);
}

static void a_wrap_a_reset_or_a_clock_step_leaves_the_value_alone(void **state)
{
	struct port port = port_of(GBIT);

	port.sample.sent_bytes = UINT64_MAX - GBIT;
	after(&port, 0.5, 2);
	for (int i = 0; i < 40; i++)
		assert_int_equal(after(&port, 0.5, 1), 400);
	port.sample.sent_bytes = 0;
	assert_int_equal(after(&port, 0.5, 1), 400);

	port.now_ms += 3600000;
	assert_int_equal(after(&port, 0.5, 2), 400);
	port.now_ms = 5;
	assert_int_equal(after(&port, 0.5, 2), 400);
	after(&port, 1, 40);
	assert_true(port.sensor.announced.permille >= 790);
}

static void a_frozen_or_silent_sensor_is_withdrawn_and_comes_back(void **state)
{
	struct port port = port_of(GBIT);

	port.sample.queue_bytes = 1000000;
	after(&port, 1, 20);
	assert_int_equal(after(&port, 0, 30), 900);
	assert_int_equal(after(&port, 0, 1), -1);
	assert_false(port.sensor.announced.present);

	after(&port, 1, 11);
	assert_int_equal(port.sensor.announced.permille, 900);
	assert_true(
		weft_sensor_announce(&port.sensor, &port.config, &port.random, port.now_ms + 3001));
	assert_false(port.sensor.announced.present);
}

static void steady_traffic_is_not_announced_again(void **state)
{
	struct port port = port_of(GBIT);

	port.random = seeded_random();
	for (int i = 0; i < 600; i++)
		tick(&port, 0.5 + 0.01 * (i % 3), 100);
	assert_in_range(port.announcements, 1, 2);

	/* With bursts, only a freak value gets past the wider band. */
	for (int i = 0; i < 3200; i++) {
		if (i == 200)
			port.announcements = 0;
		tick(&port, 0.3 + 0.4 * weft_random_unit(&port.random), 100);
	}
	assert_in_range(port.announcements, 0, 6);

	after(&port, 0, 100);
	assert_true(port.sensor.announced.present);
	assert_int_equal(port.sensor.announced.permille, 0);
}

static void noise_does_not_hide_an_overload(void **state)
{
	struct port port = port_of(GBIT);

	for (int i = 0; i < 200; i++) {
		port.sample.queue_bytes = i % 2 ? 1000000 : 0;
		port.sample.latency_ns = i % 2 ? 50000000 : 0;
		/* As if it had been caught on the way up. */
		if (i == 100)
			port.sensor.announced.permille = 790;
		if (i == 130)
			port.announcements = 0;
		tick(&port, 1, 100);
	}
	assert_in_range(port.sensor.announced.permille, 860, 950);
	assert_int_equal(port.announcements, 0);
}

static void a_restless_port_announces_once_an_interval_with_jitter(void **state)
{
	struct port port = port_of(GBIT);
	uint64_t last_ms = 0, shortest_ms = UINT64_MAX, longest_ms = 0;

	port.random = seeded_random();
	port.config.half_life_ms = 0;
	port.config.announce_ms = 1000;
	for (int i = 0; i < 8000; i++) {
		if (!tick(&port, i / 8000.0, 10))
			continue;
		port.config.dead_band_permille = 0;
		if (last_ms) {
			shortest_ms = fmin(shortest_ms, port.now_ms - last_ms);
			longest_ms = fmax(longest_ms, port.now_ms - last_ms);
		}
		last_ms = port.now_ms;
	}
	assert_in_range(shortest_ms, 750, 850);
	assert_in_range(longest_ms, 900, 1000);
}

static void congestion_converts_back_to_load(void **state)
{
	static const double cases[][2] = {
		{ 0, 0 }, { 0.4, 0.5 }, { 0.8, 1 }, { 0.95, 2 }, { 1, 2 }
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		check_near("load",
			   weft_sensor_load(&weft_sensor_defaults, weft_congestion_of(cases[i][0])),
			   cases[i][1], 1e-9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_factor_counts_alone_at_any_speed),
		cmocka_unit_test(weights_and_thresholds_are_configurable),
		cmocka_unit_test(pauses_and_marks_count_even_on_a_port_that_sends_little),
		cmocka_unit_test(a_surge_is_announced_at_once_but_a_spike_is_not),
		cmocka_unit_test(bursts_that_keep_coming_are_not_all_surges),
		cmocka_unit_test(smoothing_goes_by_time_and_not_by_samples),
		cmocka_unit_test(a_wrap_a_reset_or_a_clock_step_leaves_the_value_alone),
		cmocka_unit_test(a_frozen_or_silent_sensor_is_withdrawn_and_comes_back),
		cmocka_unit_test(steady_traffic_is_not_announced_again),
		cmocka_unit_test(noise_does_not_hide_an_overload),
		cmocka_unit_test(a_restless_port_announces_once_an_interval_with_jitter),
		cmocka_unit_test(congestion_converts_back_to_load),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
