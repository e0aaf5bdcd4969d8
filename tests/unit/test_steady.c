// SPDX-License-Identifier: GPL-2.0-or-later
/* Sensors and the control law in one loop, under traffic that is steady but noisy. */
#include "core/control.h"
#include "core/sensor.h"
#include "tests/unit/support.h"

#define PATHS 3
#define FLOWS 2000
#define TICK_MS 100
#define TICKS_PER_S (1000 / TICK_MS)
/* They fill half of each path, and a sample of one path's share varies by 12%. */
#define PACKETS_PER_TICK 132
#define PATH_PACKETS_PER_TICK 88
#define PACKET_BYTES 1000
/* One fabric's share varies by 0.03, and their mean must vary by much less. */
#define FABRICS 250

static const uint64_t capacity[PATHS] = { GBIT, GBIT, GBIT };

struct fabric {
	struct weft_random *random;
	struct weft_control *control;
	struct weft_sensor sensors[PATHS];
	struct weft_sample samples[PATHS];
	struct weft_reading readings[PATHS];
	uint64_t weights[PATHS], now_ms;
	double hashes[FLOWS];
};

static struct fabric fabric_of(struct weft_random *random)
{
	struct weft_member members[PATHS] = { 0 };
	struct fabric fabric = { .random = random, .weights = { 1, 1, 1 } };

	for (size_t i = 0; i < PATHS; i++) {
		members[i].nexthop.ifindex = i + 1;
		fabric.samples[i].speed_bytes_per_s =
			(uint64_t)PATH_PACKETS_PER_TICK * PACKET_BYTES * TICKS_PER_S;
	}
	for (size_t i = 0; i < FLOWS; i++)
		fabric.hashes[i] = weft_random_unit(random);
	fabric.control = weft_control_new(members, PATHS, NULL);
	return fabric;
}

static double share(const struct fabric *fabric, size_t path)
{
	return (double)fabric->weights[path] /
	       (double)(fabric->weights[0] + fabric->weights[1] + fabric->weights[2]);
}

static void send_packet(struct fabric *fabric)
{
	double hash = fabric->hashes[weft_random_below(fabric->random, FLOWS)];
	size_t path = 0;

	while (path < PATHS - 1 && hash >= share(fabric, path))
		hash -= share(fabric, path++);
	fabric->samples[path].sent_bytes += PACKET_BYTES;
}

/* Others fill the fraction `cross` of the first path. Returns the announcements. */
static unsigned int run(struct fabric *fabric, double cross, int seconds)
{
	unsigned int announcements = 0;

	for (int tick = 0; tick < seconds * TICKS_PER_S; tick++) {
		fabric->now_ms += TICK_MS;
		for (int i = 0; i < PACKETS_PER_TICK; i++)
			send_packet(fabric);
		fabric->samples[0].sent_bytes +=
			(uint64_t)(cross * PATH_PACKETS_PER_TICK * PACKET_BYTES);

		for (size_t i = 0; i < PATHS; i++) {
			struct weft_sensor *sensor = &fabric->sensors[i];

			fabric->readings[i].remote = sensor->announced;
			weft_sensor_sample(sensor, &weft_sensor_defaults, &fabric->samples[i],
					   fabric->now_ms);
			announcements += weft_sensor_announce(sensor, &weft_sensor_defaults,
							      fabric->random, fabric->now_ms);
		}
		if (tick % TICKS_PER_S == 0 ||
		    weft_control_hurries(fabric->control, &weft_control_defaults, capacity,
					 fabric->readings)) {
			weft_control_step(fabric->control, &weft_control_defaults,
					  WEFT_COMBINE_BOTTLENECK, capacity, fabric->readings);
			weft_control_weights(fabric->control, capacity, fabric->weights);
		}
	}
	return announcements;
}

static void a_noisy_fabric_falls_silent_and_still_follows_its_load(void **state)
{
	struct weft_random random = seeded_random();
	unsigned int even = 0, loaded = 0;
	double loaded_share = 0, final_share = 0;

	for (int i = 0; i < FABRICS; i++) {
		struct fabric fabric = fabric_of(&random);

		run(&fabric, 0, 20);
		even += run(&fabric, 0, 60);

		run(&fabric, 0.3, 60);
		loaded += run(&fabric, 0.3, 60);
		loaded_share += share(&fabric, 0) / FABRICS;

		run(&fabric, 0, 30);
		final_share += share(&fabric, 0) / FABRICS;
		weft_control_free(fabric.control);
	}

	/* Noise has no bound, so a port does speak now and then: here, of 600 times that it may. */
	assert_in_range(even, 0, FABRICS);
	assert_in_range(loaded, 0, 3 * FABRICS);
	/* A fifth of our traffic is 0.3 of a path, which leaves all three 0.6 full. */
	check_near("beside cross-traffic", loaded_share, 0.2, 0.03);
	check_near("afterwards", final_share, 1.0 / PATHS, 0.03);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_noisy_fabric_falls_silent_and_still_follows_its_load),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
