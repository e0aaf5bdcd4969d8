// SPDX-License-Identifier: GPL-2.0-or-later
/* Rules, routes, groups and buckets in the pipeline. */
#include <errno.h>
#include <bpf/bpf.h>
#include <netinet/in.h>
#include <linux/pkt_cls.h>

#include "asic-shim/backend/emu/gap.h"
#include "asic-shim/backend/emu/route_filter.h"
#include "daemon/system.h"
#include "tests/unit/shim/rig.h"

#define HOUR_NS (3600 * NS_PER_S)

static const char *fate_of(const struct weft_flow *flow)
{
	struct frame frame = rig_frame(flow);
	struct outcome outcome = rig_run(&frame);

	return outcome.punt ? outcome.punt : outcome.port ? "forwarded" : "dropped";
}

static void test_the_longest_prefix_decides(void **state)
{
	static const struct {
		struct backend_route route;
		const char *fate;
	} longer_and_longer[] = {
		{ { .action = WEFT__ACTION__ACTION_KERNEL }, "kernel_route" },
		{ { .action = WEFT__ACTION__ACTION_DROP }, "dropped" },
		{ { .action = WEFT__ACTION__ACTION_PATH_SET, .path_set = 99 }, "no_group" },
		{ { .action = WEFT__ACTION__ACTION_PATH_SET, .path_set = 2 }, "no_member" },
		{ { .action = WEFT__ACTION__ACTION_CONNECTED, .ifindex = 77 }, "port_not_served" },
		{ { .action = WEFT__ACTION__ACTION_CONNECTED, .ifindex = 3 }, "no_neighbor" },
	};
	struct weft_flow flow = rig_flow(WEFT_IPV4), ipv6 = rig_flow(WEFT_IPV6);
	struct weft_nexthop host = { 3, flow.destination };

	rig_single_group(2, WEFT_DEFAULT_CLASS, 0);
	for (size_t i = 0; i < COUNT(longer_and_longer); i++) {
		rig_route(RIG_TABLE, "10.2.1.0", 24 + i, longer_and_longer[i].route);
		assert_string_equal(fate_of(&flow), longer_and_longer[i].fate);
	}
	emu_neighbor_set(&host, (uint8_t[]){ 2, 0, 0, 0, 2, 3 });
	assert_false(emu_neighbor_take_hit(&host));
	assert_int_equal(rig_port_taken(&flow), 3);
	assert_true(emu_neighbor_take_hit(&host));
	assert_false(emu_neighbor_take_hit(&host));

	/* The same leading bits, in the other family. */
	rig_route(RIG_TABLE, "32.1.13.184", 32, longer_and_longer[1].route);
	assert_string_equal(fate_of(&ipv6), "forwarded");
}

static void test_a_route_outlives_another_with_its_bit_of_the_filter(void **state)
{
	struct emu_route_key kept = { 24, RIG_TABLE, rig_address("10.2.1.0") }, twin = kept;
	struct backend_route drop = { .action = WEFT__ACTION__ACTION_DROP };
	struct weft_flow flow = rig_flow(WEFT_IPV4);
	uint32_t bit = emu_filter_bit(&kept);

	do
		twin.table++;
	while (emu_filter_bit(&twin) != bit);
	rig_route(kept.table, "10.2.1.0", 24, drop);
	rig_route(twin.table, "10.2.1.0", 24, drop);

	emu_route_remove(&(struct backend_route_key){ twin.table, { twin.address, 24 } });
	assert_string_equal(fate_of(&flow), "dropped");
	emu_route_remove(&(struct backend_route_key){ kept.table, { kept.address, 24 } });
	assert_string_equal(fate_of(&flow), "forwarded");
	assert_int_equal(emu.route_filter[bit / 64] >> bit % 64 & 1, 0);
}

static void test_the_first_matching_rule_gives_table_and_class(void **state)
{
	static struct weft_rule rules[WEFT_MAX_RULES];
	struct weft_flow flow = rig_flow(WEFT_IPV6);

	for (uint32_t i = 0; i < WEFT_MAX_RULES; i++)
		rules[i] = (struct weft_rule){
			.id = i, .fields = WEFT_FIELD_DEST_QP, .dest_qp = { 0, i }, .class_id = i
		};
	rules[9].table = 1000;
	assert_int_equal(emu_rules_set(rules, WEFT_MAX_RULES), 0);
	rig_single_group(1, 255, 2);
	rig_single_group(1, 7, 3);
	rig_single_group(1, 8, 0);

	flow.dest_qp = 255;
	assert_int_equal(rig_port_taken(&flow), 2);
	flow.dest_qp = 7;
	assert_int_equal(rig_port_taken(&flow), 3);
	flow.dest_qp = 8;
	assert_string_equal(fate_of(&flow), "dropped");
	flow.dest_qp = 9;
	assert_string_equal(fate_of(&flow), "no_route");
	flow.dest_qp = 10;
	assert_string_equal(fate_of(&flow), "forwarded");

	/* Counts follow their rules to new positions. */
	assert_int_equal(emu_rules_set(rules + 6, 2), 0);
	assert_int_equal(emu_rule_packets(0), 0);
	assert_int_equal(emu_rule_packets(1), 1);
}

static void test_lease_and_bypass(void **state)
{
	struct weft_flow flow = rig_flow(WEFT_IPV4);

	emu_backend.set_bypass(true);
	assert_string_equal(fate_of(&flow), "bypass");
	emu_backend.set_bypass(false);
	assert_string_equal(fate_of(&flow), "forwarded");
	emu_backend.renew_lease(monotonic_ns());
	assert_string_equal(fate_of(&flow), "lease_expired");
}

static void test_the_bucket_is_that_of_cores_hash(void **state)
{
	static const uint8_t protocols[] = { IPPROTO_UDP, IPPROTO_TCP, IPPROTO_SCTP };
	struct weft_random random = seeded_random();

	for (uint32_t i = 0; i < 600; i++) {
		struct weft_flow flow = rig_flow(i % 2 ? WEFT_IPV4 : WEFT_IPV6);
		uint32_t seed = random_magnitude(&random, 32), bucket;
		struct backend_trace trace = { 0 };

		flow.protocol = protocols[i % 3];
		flow.source_port = random_magnitude(&random, 16);
		flow.dest_qp = flow.protocol == IPPROTO_UDP ? random_magnitude(&random, 23) : 0;
		emu_backend.set_hash_seed(seed);
		bucket = weft_flow_hash(&flow, seed) % RIG_BUCKETS;

		assert_int_equal(rig_port_taken(&flow), 1 + bucket % RIG_MEMBERS);
		assert_int_equal(emu_trace(&flow, RIG_TABLE, &trace), 0);
		assert_int_equal(trace.bucket, bucket);
		assert_int_equal(trace.nexthop.ifindex, 1 + bucket % RIG_MEMBERS);
	}
}

/* Puts every bucket on port 1, on its way to port 2. */
static void start_move(uint64_t gap_ns, uint64_t deadline_ns)
{
	struct backend_bucket buckets[RIG_BUCKETS] = { 0 };

	for (size_t i = 0; i < RIG_BUCKETS; i++)
		buckets[i] = (struct backend_bucket){ .target = 1,
						      .place = true,
						      .deadline_ns = deadline_ns };
	assert_int_equal(emu_group_write(rig_group, buckets, gap_ns), 0);
}

static void test_a_bucket_moves_in_a_gap_or_at_its_deadline(void **state)
{
	struct weft_flow flow = rig_flow(WEFT_IPV4);
	struct backend_bucket buckets[RIG_BUCKETS];
	const struct backend_bucket *used = &buckets[weft_flow_hash(&flow, 0) % RIG_BUCKETS];

	start_move(HOUR_NS, UINT64_MAX);
	assert_int_equal(rig_port_taken(&flow), 1);
	assert_int_equal(rig_port_taken(&flow), 1);
	start_move(1, UINT64_MAX);
	assert_int_equal(rig_port_taken(&flow), 2);
	start_move(HOUR_NS, monotonic_ns());
	assert_int_equal(rig_port_taken(&flow), 2);

	emu_group_read(rig_group, buckets);
	assert_int_equal(used->packets, 4);
	assert_int_equal(used->bytes, 4 * rig_frame(&flow).size);
	assert_int_equal(emu_member_counter(rig_group, 0).packets, 2);
	assert_int_equal(emu_member_counter(rig_group, 1).packets, 2);
}

static void test_a_trace_changes_nothing(void **state)
{
	struct weft_flow flow = rig_flow(WEFT_IPV4);
	struct weft_nexthop neighbor = rig_nexthop(2);
	struct emu_bucket before[RIG_BUCKETS];
	struct backend_trace trace = { 0 };

	emu_rules_set(&(struct weft_rule){ .id = 5, .ifindex = RIG_INGRESS, .class_id = 6 }, 1);
	start_move(HOUR_NS, 0);
	memcpy(before, emu.buckets, sizeof(before));

	assert_int_equal(emu_trace(&flow, RIG_TABLE, &trace), 0);
	assert_true(trace.has_rule && trace.rule_id == 5 && trace.class_id == 6);
	assert_true(trace.group_class_id == 0 && trace.nexthop.ifindex == 2 && !trace.reason);

	assert_memory_equal(before, emu.buckets, sizeof(before));
	assert_int_equal(emu_rule_packets(0), 0);
	assert_int_equal(emu_port_counters(2).sent_packets, 0);
	assert_int_equal(emu_port_counters(RIG_INGRESS).received_packets, 0);
	assert_false(emu_neighbor_take_hit(&neighbor));
}

static void test_port_class_rules_and_standbys(void **state)
{
	static const struct {
		struct backend_port_class port_class;
		uint8_t dscp;
		uint32_t port; /* 0 if dropped */
	} cases[] = {
		{ { 1, false }, 0, 1 },	 /* the port's class */
		{ { 1, false }, 26, 2 }, /* a rule's */
		{ { 1, false }, 27, 1 }, /* a rule with class 0 */
		{ { 1, true }, 26, 1 },	 /* rules skipped */
		{ { 3, false }, 0, 2 },	 /* by 4 to 2 */
		{ { 5, false }, 0, 0 },	 /* its own standby */
	};
	const struct weft_rule rules[] = {
		{ .fields = WEFT_FIELD_DSCP, .dscp = 26, .class_id = 2 },
		{ .fields = WEFT_FIELD_DSCP, .dscp = 27 },
	};
	struct weft_flow flow = rig_flow(WEFT_IPV6);

	emu_rules_set(rules, COUNT(rules));
	rig_single_group(1, 1, 1);
	rig_single_group(1, 2, 2);
	emu_group_set_standby(rig_single_group(1, 3, 0), &(uint32_t){ 4 });
	emu_group_set_standby(rig_single_group(1, 4, 0), &(uint32_t){ 2 });
	emu_group_set_standby(rig_single_group(1, 5, 0), &(uint32_t){ 5 });
	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_equal(emu_port_set_class(RIG_INGRESS, cases[i].port_class), 0);
		flow.dscp = cases[i].dscp;
		assert_int_equal(rig_port_taken(&flow), cases[i].port);
	}
	assert_int_equal(emu_dropped_packets(), 1);
}

static struct backend_flow learned;

static void take_flow(const struct backend_flow *flow)
{
	learned = *flow;
}

static void test_a_redirect_takes_one_flow_of_its_bucket(void **state)
{
	struct weft_flow flow = rig_flow(WEFT_IPV4), other = flow;
	uint32_t hash = weft_flow_hash(&flow, 0), own = 1 + hash % RIG_MEMBERS;
	struct backend_redirect redirect = { .nexthop.ifindex = 1 + own % RIG_MEMBERS };

	do
		other.dest_qp++;
	while (weft_flow_hash(&other, 0) % RIG_BUCKETS != hash % RIG_BUCKETS);
	emu_watch_flows(true);
	while (!learned.id) {
		assert_int_equal(rig_port_taken(&flow), own);
		emu_flow_table.read(take_flow);
	}
	redirect.id = learned.id;
	assert_int_equal(emu_redirect_set(&redirect), 0);

	assert_int_equal(rig_port_taken(&flow), redirect.nexthop.ifindex);
	assert_int_equal(rig_port_taken(&other), own);
	emu_redirect_remove(learned.id);
	assert_int_equal(rig_port_taken(&flow), own);
	assert_int_equal(emu_redirect_set(&redirect), -ENOENT);
}

static void test_spraying_visits_every_bucket_in_turn(void **state)
{
	struct weft_flow flow = rig_flow(WEFT_IPV4);
	size_t taken[1 + RIG_MEMBERS] = { 0 };

	emu_backend.set_spray((struct backend_spray){ .enabled = true, .dscp = flow.dscp });
	for (size_t i = 0; i < RIG_BUCKETS; i++)
		taken[rig_port_taken(&flow)]++;
	for (size_t port = 1; port <= RIG_MEMBERS; port++)
		assert_int_equal(taken[port], RIG_BUCKETS / RIG_MEMBERS);
	flow.dscp++;
	assert_int_equal(rig_port_taken(&flow), rig_port_taken(&flow));
}

static void test_a_careful_gap_outlasts_every_queue(void **state)
{
	static const struct {
		uint32_t longest_gap_ns;
		struct emu_port_queue queue;
		uint64_t gap_ns;
	} cases[] = {
		{ 0, { 0 }, 500 },
		{ 0, { .timed_packets = 1, .last_ingress_ns = 9000, .last_latency_ns = 3 }, 503 },
		{ 4000, { 0 }, 2000 },
		/* Its last packet has not left yet. */
		{ 0, { .timed_packets = 1, .last_ingress_ns = 8999 }, 500 + EMU_LONG_IDLE_NS },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct emu_gaps gaps = { .last_used_ns = 9000,
					 .longest_ns = cases[i].longest_gap_ns };
		uint64_t end_ns = 9000 + cases[i].gap_ns;

		assert_int_equal(emu_may_move(&gaps, &cases[i].queue, 500, UINT64_MAX, end_ns - 1),
				 EMU_MOVE_WAITS);
		assert_int_equal(emu_may_move(&gaps, &cases[i].queue, 500, UINT64_MAX, end_ns),
				 EMU_MOVE_IN_GAP);
	}
}

static void test_a_forced_move_takes_the_best_gap_that_comes_soon(void **state)
{
	struct emu_gaps gaps = { .last_used_ns = HOUR_NS, .longest_ns = 4000 };
	struct emu_port_queue queue = { 0 };

	assert_int_equal(emu_may_move(&gaps, &queue, HOUR_NS, HOUR_NS, HOUR_NS + 1999),
			 EMU_MOVE_WAITS);
	assert_int_equal(emu_may_move(&gaps, &queue, HOUR_NS, HOUR_NS, HOUR_NS + 2000),
			 EMU_MOVE_FORCED);
	assert_int_equal(emu_may_move(&gaps, &queue, HOUR_NS, HOUR_NS - EMU_GRACE_NS, HOUR_NS),
			 EMU_MOVE_FORCED);
}

static void test_a_young_flow_moves_only_in_a_long_gap(void **state)
{
	struct emu_port_queue queue = { 0 };
	struct emu_gaps gaps = { 0 };

	for (uint64_t age_ns = 0; age_ns < 2ULL * EMU_YOUNG_NS; age_ns += NS_PER_MS) {
		uint64_t end_ns = HOUR_NS + age_ns +
				  (age_ns < EMU_YOUNG_NS ? EMU_MAX_NOTED_GAP_NS : NS_PER_MS) / 2;

		emu_note_packet(&gaps, HOUR_NS + age_ns);
		/* One that was overtaken starts nothing afresh. */
		emu_note_packet(&gaps, gaps.last_used_ns - 1);
		assert_int_equal(emu_may_move(&gaps, &queue, 0, UINT64_MAX, end_ns - 1),
				 EMU_MOVE_WAITS);
		assert_int_equal(emu_may_move(&gaps, &queue, 0, UINT64_MAX, end_ns),
				 EMU_MOVE_IN_GAP);
	}
}

static void empty_map(int fd)
{
	uint8_t key[64];

	while (!bpf_map_get_next_key(fd, NULL, key))
		assert_int_equal(bpf_map_delete_elem(fd, key), 0);
}

static void test_a_lost_route_or_group_is_repaired(void **state)
{
	struct backend_route_key key = { RIG_TABLE, { rig_address("0.0.0.0"), 0 } };
	struct backend_route route = { .action = WEFT__ACTION__ACTION_PATH_SET, .path_set = 1 };
	struct weft_flow flow = rig_flow(WEFT_IPV4);

	assert_false(emu_route_repair(&key, &route) || emu_group_repair(rig_group));
	empty_map(emu.routes_fd);
	empty_map(emu.groups_fd);
	assert_string_equal(fate_of(&flow), "no_route");
	assert_true(emu_route_repair(&key, &route));
	assert_string_equal(fate_of(&flow), "no_group");
	assert_true(emu_group_repair(rig_group));
	assert_string_equal(fate_of(&flow), "forwarded");
}

/* The test call sends it by loopback, which is port 1. Returns 0 if it is left on that port. */
static uint32_t port_for_own_packet(const struct weft_flow *flow)
{
	struct frame frame = rig_frame(flow);
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame.bytes, .data_size_in = frame.size,
		    .data_out = frame.bytes, .data_size_out = sizeof(frame.bytes));

	assert_int_equal(bpf_prog_test_run_opts(emu.stamp_fd, &run), 0);
	assert_int_not_equal(run.retval, TC_ACT_SHOT);
	return run.retval == TC_ACT_REDIRECT ? frame.bytes[ETH_ALEN - 1] : 0;
}

static void test_a_tunnel_that_draws_a_probes_source_port_is_no_probe(void **state)
{
	struct weft_flow flow = rig_flow(WEFT_IPV4);

	rig_single_group(1, 7, 3);
	emu_set_probes(&(struct backend_probe_port){ flow.source_port, 7 }, 1, 862);
	emu_flow_table.set_leases(UINT64_MAX, 0);

	flow.dest_port = 862;
	assert_int_equal(port_for_own_packet(&flow), 3);
	flow.dest_port = WEFT_VXLAN_PORT;
	flow.fields = WEFT_FIELD_VNI;
	assert_int_equal(port_for_own_packet(&flow), 0);
}

#define rig_test(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(test_the_longest_prefix_decides),
		rig_test(test_a_route_outlives_another_with_its_bit_of_the_filter),
		rig_test(test_the_first_matching_rule_gives_table_and_class),
		rig_test(test_lease_and_bypass),
		rig_test(test_the_bucket_is_that_of_cores_hash),
		rig_test(test_a_bucket_moves_in_a_gap_or_at_its_deadline),
		rig_test(test_a_trace_changes_nothing),
		rig_test(test_port_class_rules_and_standbys),
		rig_test(test_a_redirect_takes_one_flow_of_its_bucket),
		rig_test(test_spraying_visits_every_bucket_in_turn),
		rig_test(test_a_tunnel_that_draws_a_probes_source_port_is_no_probe),
		rig_test(test_a_lost_route_or_group_is_repaired),
		cmocka_unit_test(test_a_careful_gap_outlasts_every_queue),
		cmocka_unit_test(test_a_forced_move_takes_the_best_gap_that_comes_soon),
		cmocka_unit_test(test_a_young_flow_moves_only_in_a_long_gap),
	};

	rig_require_root();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
