// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/pathset.h"
#include "core/ucmp.h"
#include "tests/unit/support.h"

#define MEMBERS 3
#define CLASSES 2

/* Three 400G links to three nodes that advertise nothing. The second class has the last two. */
struct prefix {
	struct weft_member members[MEMBERS];
	struct weft_signal signals[MEMBERS];
	struct weft_class classes[CLASSES];
	uint8_t eligible[CLASSES][MEMBERS];
	struct weft_link links[MEMBERS];
	struct weft_paths paths;
	struct weft_ucmp_inputs inputs;
};

static struct prefix prefix;
static struct weft_advertised adverts[MEMBERS];
static struct weft_ucmp *ucmp;

static void make(struct prefix *made)
{
	*made = (struct prefix){
		.classes = { { 0, WEFT_NO_CLASS }, { 1, WEFT_NO_CLASS } },
		.eligible = { { 1, 1, 1 }, { 0, 1, 1 } },
		.paths = { .member_count = MEMBERS,
			   .members = made->members,
			   .class_count = CLASSES,
			   .classes = made->classes,
			   .eligible = (const uint8_t *)made->eligible,
			   .signals = made->signals },
		.inputs = { .paths = &made->paths, .links = made->links, .floor_percent = 50 },
	};
	for (size_t i = 0; i < MEMBERS; i++) {
		made->members[i].nexthop.ifindex = i + 1;
		made->signals[i] = (struct weft_signal){ .node = i + 1,
							 .link_bytes_per_s = WEFT_NO_VALUE,
							 .path_bytes_per_s = WEFT_NO_VALUE };
		made->links[i] = (struct weft_link){ .speed_bytes_per_s = 400 * GBIT,
						     .congestion = weft_congestion_of(0),
						     .alive = true };
	}
}

static void advertise(struct prefix *to, uint64_t first, uint64_t second, uint64_t third)
{
	to->signals[0].link_bytes_per_s = first * GBIT;
	to->signals[1].link_bytes_per_s = second * GBIT;
	to->signals[2].link_bytes_per_s = third * GBIT;
}

static void hear(uint64_t first, uint64_t second, uint64_t third)
{
	const uint64_t gbits[MEMBERS] = { first, second, third };

	for (size_t i = 0; i < MEMBERS; i++) {
		adverts[i] = (struct weft_advertised){ .link_bandwidth =
							       weft_bandwidth_of(gbits[i] * GBIT) };
		prefix.signals[i].follows = WEFT_FOLLOWS_HEARD;
		prefix.signals[i].link_bytes_per_s = 1;
		prefix.links[i].advert = &adverts[i];
	}
}

static void lose_ppm(uint32_t first, uint32_t second, uint32_t third)
{
	prefix.links[0].loss_ppm = first;
	prefix.links[1].loss_ppm = second;
	prefix.links[2].loss_ppm = third;
}

static const struct weft_advertised *compute(size_t row)
{
	free(ucmp);
	ucmp = weft_ucmp_compute(&prefix.inputs);
	check(ucmp, "no weights");
	return &ucmp->advertised[row];
}

static void expect_ratio(size_t row, double first, double second, double third)
{
	const double parts[MEMBERS] = { first, second, third };
	const uint64_t *weights;
	double total;

	compute(row);
	weights = weft_ucmp_weights(ucmp, row);
	total = (double)(weights[0] + weights[1] + weights[2]);
	for (size_t i = 0; i < MEMBERS; i++)
		check_near("share", (double)weights[i] / total, parts[i] / (first + second + third),
			   1e-6);
}

static void expect_gbits(struct weft_bandwidth bandwidth, double gbits)
{
	assert_true(bandwidth.present);
	check_near("Gbit/s", (double)bandwidth.bytes_per_s / GBIT, gbits, 1e-3);
}

static int set_up(void **state)
{
	make(&prefix);
	return 0;
}

static int tear_down(void **state)
{
	free(ucmp);
	ucmp = NULL;
	return 0;
}

static void each_class_is_weighed_and_offered_on_its_own(void **state)
{
	advertise(&prefix, 100, 200, 300);
	expect_ratio(0, 1, 2, 3);
	expect_ratio(1, 0, 2, 3);
	expect_gbits(compute(0)->link_bandwidth, 600);
	expect_gbits(compute(1)->link_bandwidth, 500);
	assert_false(compute(0)->path_bandwidth.present);
}

static void a_dead_link_carries_and_offers_nothing(void **state)
{
	advertise(&prefix, 100, 200, 300);
	prefix.links[1].alive = false;
	expect_ratio(0, 1, 0, 3);
	prefix.links[2].alive = false;
	expect_gbits(compute(0)->link_bandwidth, 100);
	expect_gbits(compute(1)->link_bandwidth, 0);
}

static void congestion_lowers_the_quality_offered_and_no_weight(void **state)
{
	prefix.inputs.quality = &weft_quality_defaults;
	prefix.links[0].congestion = weft_congestion_of(0.75);
	expect_ratio(0, 1, 1, 1);
	expect_gbits(compute(0)->path_bandwidth, 900);

	prefix.links[0].congestion = (struct weft_congestion){ 0 };
	assert_false(compute(0)->path_bandwidth.present);
	expect_gbits(compute(1)->path_bandwidth, 800);
}

static void only_followers_take_an_adverts_values(void **state)
{
	hear(100, 200, 300);
	prefix.signals[0].path_bytes_per_s = 0;
	adverts[0].path_bandwidth = adverts[2].path_bandwidth = weft_bandwidth_of(50 * GBIT);
	prefix.signals[1].follows = WEFT_FOLLOWS_NOT;
	prefix.signals[1].link_bytes_per_s = 400 * GBIT;
	expect_ratio(0, 1, 4, 3);
	expect_gbits(ucmp->members[0].path_bandwidth, 50);
	assert_false(ucmp->members[2].path_bandwidth.present);
}

static void an_advert_restores_no_value_that_a_policy_removed(void **state)
{
	hear(100, 200, 300);
	for (size_t i = 0; i < MEMBERS; i++)
		prefix.signals[i].link_bytes_per_s = WEFT_NO_VALUE;
	expect_ratio(0, 1, 1, 1);
}

static void a_neighbor_that_says_down_is_left_out_unless_all_do(void **state)
{
	hear(400, 400, 400);
	adverts[1].down = true;
	expect_ratio(0, 1, 0, 1);
	assert_int_equal(ucmp->reasons[1], WEFT_REASON_DOWN);
	expect_gbits(compute(0)->link_bandwidth, 800);

	adverts[2].down = true;
	expect_ratio(1, 0, 1, 1);
	assert_true(compute(1)->down);
	assert_false(compute(0)->down);

	prefix.classes[1].standby_id = 0;
	compute(1);
	assert_int_equal(weft_ucmp_weights(ucmp, 1)[1] + weft_ucmp_weights(ucmp, 1)[2], 0);
}

static void a_lossy_link_is_drained_here_or_beyond(void **state)
{
	lose_ppm(0, 0, 1000);
	expect_ratio(0, 1, 1, 0);
	assert_int_equal(ucmp->reasons[2], WEFT_REASON_LOSSY);
	assert_int_equal(compute(0)->loss_ppm, 0);
	expect_gbits(compute(0)->link_bandwidth, 800);

	lose_ppm(0, 0, 0);
	hear(400, 400, 400);
	adverts[0].loss_ppm = 1000;
	expect_ratio(0, 0, 1, 1);
}

static void the_floor_keeps_the_least_bad_and_their_loss_is_advertised(void **state)
{
	lose_ppm(0, 1000, 50000);
	expect_ratio(0, 1, 1, 0);
	assert_int_equal(ucmp->reasons[1], WEFT_REASON_LEAST_BAD);
	assert_int_equal(compute(0)->loss_ppm, 500);
	expect_ratio(1, 0, 1, 0);

	prefix.inputs.floor_percent = 0;
	expect_ratio(0, 1, 0, 0);
	prefix.inputs.floor_percent = 100;
	expect_ratio(0, 1, 1, 1);
	lose_ppm(0, 0, 600);
	assert_int_equal(compute(0)->loss_ppm, 0);
}

static void links_that_are_about_as_lossy_all_stay(void **state)
{
	lose_ppm(9000, 10000, 12000);
	prefix.inputs.floor_percent = 0;
	expect_ratio(0, 1, 1, 1);
}

static void our_own_prefix_offers_its_port(void **state)
{
	prefix.paths.kind = WEFT_PATHS_OWN;
	prefix.paths.member_count = prefix.paths.class_count = 1;
	prefix.inputs.quality = &weft_quality_defaults;
	prefix.links[0].congestion = weft_congestion_of(0.25);
	assert_false(compute(0)->link_bandwidth.present);
	expect_gbits(compute(0)->path_bandwidth, 300);

	prefix.inputs.downlink_bandwidth = true;
	expect_gbits(compute(0)->link_bandwidth, 400);
	prefix.signals[0].link_bytes_per_s = 25 * GBIT;
	expect_gbits(compute(0)->link_bandwidth, 25);

	prefix.paths.member_count = 0;
	assert_true(weft_advertised_equal(compute(0), &(struct weft_advertised){ 0 }));
}

static void a_shared_port_adds_its_quality_once(void **state)
{
	static const struct weft_quality_config sum = { WEFT_COMBINE_SUM, 1, 1 };

	prefix.inputs.quality = &sum;
	prefix.links[0].port = prefix.links[1].port = 7;
	expect_ratio(0, 1, 1, 2);
	expect_gbits(compute(0)->path_bandwidth, 800);
	expect_ratio(1, 0, 1, 1);
}

static void too_many_members_are_refused(void **state)
{
	prefix.paths.member_count = WEFT_MAX_PATHS + 1;
	assert_null(weft_ucmp_compute(&prefix.inputs));
}

static unsigned int pathlists_deleted;

static void on_created(struct weft_set *set, const struct weft_set *parent)
{
}

static void on_set(struct weft_set *set)
{
}

static void on_pathlist_deleted(struct weft_pathlist *pathlist)
{
	assert_true(LIST_EMPTY(&pathlist->routes) && LIST_EMPTY(&pathlist->sets));
	pathlists_deleted++;
}

static size_t count_routes(const struct weft_pathlist *pathlist)
{
	const struct weft_route *route;
	size_t count = 0;

	LIST_FOREACH (route, &pathlist->routes, pathlist_link)
		count++;
	return count;
}

/* Weights are kept with a pathlist, so prefixes that have no set need one too. */
static void every_kind_has_a_pathlist_and_only_the_shared_a_set(void **state)
{
	static const struct weft_set_events events = { .created = on_created,
						       .reweighted = on_set,
						       .deleted = on_set,
						       .pathlist_deleted = on_pathlist_deleted };
	static const enum weft_paths_kind kinds[] = { WEFT_PATHS_SHARED, WEFT_PATHS_UNSHARED,
						      WEFT_PATHS_OWN };
	struct weft_route routes[2 * COUNT(kinds)] = { 0 };
	struct weft_pathlist *pathlist;
	struct weft_sets sets;
	size_t pathlists = 0;

	weft_sets_init(&sets, &events, 10);
	for (size_t i = 0; i < COUNT(routes); i++) {
		prefix.paths.kind = kinds[i / 2];
		weft_sets_place(&sets, &routes[i], &prefix.paths, 0);
		assert_int_equal(routes[i].set != NULL, kinds[i / 2] == WEFT_PATHS_SHARED);
	}
	LIST_FOREACH (pathlist, &sets.all_pathlists, link) {
		assert_int_equal(count_routes(pathlist), 2);
		assert_ptr_equal(LIST_FIRST(&pathlist->sets),
				 pathlist == routes[0].wanted ? routes[0].set : NULL);
		pathlists++;
	}
	assert_int_equal(pathlists, COUNT(kinds));

	weft_sets_place(&sets, &routes[0], &prefix.paths, 0);
	assert_null(routes[0].set);
	assert_int_equal(count_routes(routes[0].wanted), 3);
	assert_int_equal(count_routes(routes[1].wanted), 1);

	for (size_t i = 0; i < COUNT(routes); i++)
		weft_sets_place(&sets, &routes[i], NULL, 0);
	assert_true(LIST_EMPTY(&sets.all_pathlists));
	assert_int_equal(pathlists_deleted, COUNT(kinds));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_class_is_weighed_and_offered_on_its_own),
		TEST(a_dead_link_carries_and_offers_nothing),
		TEST(congestion_lowers_the_quality_offered_and_no_weight),
		TEST(only_followers_take_an_adverts_values),
		TEST(an_advert_restores_no_value_that_a_policy_removed),
		TEST(a_neighbor_that_says_down_is_left_out_unless_all_do),
		TEST(a_lossy_link_is_drained_here_or_beyond),
		TEST(the_floor_keeps_the_least_bad_and_their_loss_is_advertised),
		TEST(links_that_are_about_as_lossy_all_stay),
		TEST(our_own_prefix_offers_its_port),
		TEST(a_shared_port_adds_its_quality_once),
		TEST(too_many_members_are_refused),
		TEST(every_kind_has_a_pathlist_and_only_the_shared_a_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
