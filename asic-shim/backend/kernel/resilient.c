// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A group in the kernel. A member's weight is its count of buckets, so it gets exactly that many,
 * and the kernel chooses which ones move. Before Linux 6.12 a weight has 8 bits, so there a group
 * in which some member has over 256 buckets gets its weights scaled down.
 */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <linux/nexthop.h>
#include <netlink/attr.h>

#include "asic-shim/backend/kernel/kernel.h"
#include "core/buckets.h"
#include "core/capacity.h"
#include "daemon/system.h"

/* From Linux 6.9, and so not in every system's headers. */
enum {
	ATTR_OP_FLAGS = 14,
	ATTR_GROUP_STATS = 15
};
enum {
	STATS_ID = 1,
	STATS_PACKETS = 2
};
#define OP_DUMP_STATS 1

/* This is struct nexthop_grp as of Linux 6.12. The weight that it holds is one too low. */
struct entry {
	uint32_t id;
	uint8_t weight_low, weight_high;
	uint16_t reserved;
};

#define MAX_SHORT_WEIGHT 256
#define MAX_FILLERS (WEFT_MAX_BUCKETS / MAX_SHORT_WEIGHT)
#define MAX_TICKS (1U << 24)

struct layout {
	uint32_t weights[WEFT_MAX_PATHS];
	struct kernel_nexthop *fillers[MAX_FILLERS];
	uint32_t filler_weights[MAX_FILLERS];
	/* The members that are to take buckets in this order, if the order matters. */
	uint16_t takers[WEFT_MAX_PATHS];
	bool takes[WEFT_MAX_PATHS];
	size_t taker_count;
	uint64_t idle_ns, force_ns;
};

struct inspection {
	const struct backend_group *group;
	bool agrees;
};

struct reading {
	const struct backend_group *group;
	struct backend_bucket *buckets;
	bool found;
};

static bool has_long_weights = true;

static uint32_t most_buckets(const struct backend_group *group)
{
	uint32_t most = 0;

	for (size_t i = 0; i < group->count; i++)
		most = group->members[i].buckets > most ? group->members[i].buckets : most;
	return most;
}

static bool is_scaled(const struct backend_group *group)
{
	return !has_long_weights && most_buckets(group) > MAX_SHORT_WEIGHT;
}

static void find_weights(const struct backend_group *group, uint32_t *weights)
{
	uint32_t most = most_buckets(group);

	if (has_long_weights || most < MAX_SHORT_WEIGHT)
		most = MAX_SHORT_WEIGHT;
	for (size_t i = 0; i < group->count; i++) {
		uint32_t buckets = group->members[i].buckets;

		weights[i] = (buckets * MAX_SHORT_WEIGHT + most / 2) / most ?: buckets > 0;
	}
}

static struct entry entry_of(const struct kernel_nexthop *nexthop, uint32_t weight)
{
	return (struct entry){ nexthop->id, (weight - 1) & 0xff, (weight - 1) >> 8, 0 };
}

static uint32_t ticks(uint64_t ns)
{
	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);

	return ns / tick_ns < MAX_TICKS ? (ns + tick_ns - 1) / tick_ns : MAX_TICKS;
}

static int write_layout(const struct backend_group *group, const struct layout *layout, int flags)
{
	struct nl_msg *message =
		kernel_nexthop_message(RTM_NEWNEXTHOP, flags, kernel_group_id(group));
	const struct kernel_group *ours = group->user;
	struct entry entries[WEFT_MAX_PATHS + MAX_FILLERS];
	struct nlattr *nest;
	size_t count = 0;

	for (size_t i = 0; i < group->count; i++)
		if (layout->weights[i] && !layout->takes[i])
			entries[count++] = entry_of(ours->members[i].nexthop, layout->weights[i]);
	/* The kernel deals out buckets from the last entry to the first. */
	for (size_t i = layout->taker_count; i--;)
		entries[count++] = entry_of(ours->members[layout->takers[i]].nexthop,
					    layout->weights[layout->takers[i]]);
	for (size_t i = MAX_FILLERS; i--;)
		if (layout->filler_weights[i])
			entries[count++] = entry_of(layout->fillers[i], layout->filler_weights[i]);
	nla_put(message, NHA_GROUP, count * sizeof(*entries), entries);

	if (group->size > 1) {
		nla_put_u16(message, NHA_GROUP_TYPE, NEXTHOP_GRP_TYPE_RES);
		nest = nla_nest_start(message, NHA_RES_GROUP | NLA_F_NESTED);
		nla_put_u16(message, NHA_RES_GROUP_BUCKETS, group->size);
		nla_put_u32(message, NHA_RES_GROUP_IDLE_TIMER, ticks(layout->idle_ns));
		nla_put_u32(message, NHA_RES_GROUP_UNBALANCED_TIMER, ticks(layout->force_ns));
		nla_nest_end(message, nest);
	}
	return netlink_tell(message);
}

static int write_group(const struct backend_group *group, int flags)
{
	uint64_t now_ns = monotonic_ns();
	struct layout layout = { 0 };
	int error;

	find_weights(group, layout.weights);
	if (group->deadline_ns > now_ns) {
		layout.idle_ns = MAX(group->move_gap_ns, kernel_chip.min_idle_ns);
		layout.force_ns = group->deadline_ns - now_ns;
	}
	error = write_layout(group, &layout, flags);
	if (error != -EINVAL || !has_long_weights || most_buckets(group) <= MAX_SHORT_WEIGHT)
		return error;

	/* The weights were at fault only if the kernel accepts shorter ones. */
	has_long_weights = false;
	find_weights(group, layout.weights);
	error = write_layout(group, &layout, flags);
	has_long_weights = error;
	return error;
}

/* Each filler gets its id under an address that no member has, as it names no port. */
static int add_fillers(const struct backend_group *group, struct layout *layout)
{
	const struct weft_nexthop *address = &group->members[group->targets[0]].nexthop;
	int error = 0;

	for (size_t i = 0; i < group->size; i++)
		layout->filler_weights[i / MAX_SHORT_WEIGHT]++;
	for (uint32_t i = 0; i < MAX_FILLERS && layout->filler_weights[i] && !error; i++) {
		layout->fillers[i] =
			kernel_nexthop_hold(&(struct weft_nexthop){ .gateway.words = { i } });
		error = kernel_nexthop_install(layout->fillers[i], address);
	}
	return error;
}

/* Adds runs of buckets from the one at `next` on, until a member comes again. Returns that place.
 */
static size_t add_runs(const struct backend_group *group, struct layout *layout, size_t next)
{
	memset(layout->takes, 0, sizeof(layout->takes));
	layout->taker_count = 0;
	while (next < group->size && !layout->takes[group->targets[next]]) {
		uint16_t member = group->targets[next];

		layout->takes[member] = true;
		layout->takers[layout->taker_count++] = member;
		for (; next < group->size && group->targets[next] == member; next++) {
			layout->weights[member]++;
			layout->filler_weights[next / MAX_SHORT_WEIGHT]--;
		}
	}
	return next;
}

/*
 * No request sets a bucket, but the kernel takes a member's surplus from its lowest ones. So
 * fillers start with them all, and give up a few runs at a time. No route uses the group yet.
 */
static void paint(const struct backend_group *group)
{
	struct layout layout = { 0 };
	int error = add_fillers(group, &layout);

	if (!error)
		error = write_layout(group, &layout, NLM_F_CREATE | NLM_F_REPLACE);
	for (size_t next = 0; next < group->size && !error;) {
		next = add_runs(group, &layout, next);
		error = write_layout(group, &layout, NLM_F_REPLACE);
	}
	for (size_t i = 0; i < MAX_FILLERS && layout.fillers[i]; i++)
		kernel_nexthop_release(layout.fillers[i]);
}

int kernel_resilient_create(const struct backend_group *group)
{
	if (group->inherited && group->size > 1 && !is_scaled(group))
		paint(group);
	/* This undoes the painting's order, as the first member gives a route its IPv6 source. */
	return write_group(group, NLM_F_CREATE | NLM_F_REPLACE);
}

int kernel_resilient_replace(const struct backend_group *group)
{
	return write_group(group, NLM_F_REPLACE);
}

static size_t position_of(const struct backend_group *group, uint32_t id)
{
	const struct kernel_group *ours = group->user;
	size_t i = 0;

	while (i < group->count && ours->members[i].nexthop->id != id)
		i++;
	return i;
}

static void read_counter(const struct backend_group *group, const struct nlattr *entry)
{
	struct nlattr *id = netlink_inside(entry, STATS_ID);
	struct nlattr *packets = netlink_inside(entry, STATS_PACKETS);
	size_t at = id && packets ? position_of(group, nla_get_u32(id)) : group->count;
	struct kernel_group *ours = group->user;

	if (at < group->count)
		ours->members[at].packets = nla_len(packets) == sizeof(uint32_t)
						    ? nla_get_u32(packets)
						    : nla_get_u64(packets);
}

static void read_group(struct nlmsghdr *reply, void *context)
{
	struct nlattr *list = nlmsg_find_attr(reply, sizeof(struct nhmsg), NHA_GROUP);
	struct nlattr *entry,
		*stats = nlmsg_find_attr(reply, sizeof(struct nhmsg), ATTR_GROUP_STATS);
	const struct entry *entries = list ? nla_data(list) : NULL;
	struct inspection *inspection = context;
	const struct backend_group *group = inspection->group;
	struct kernel_group *ours = group->user;
	uint32_t weights[WEFT_MAX_PATHS];
	size_t agreed = 0;
	bool has_others = false;
	int left;

	find_weights(group, weights);
	for (size_t i = 0; list && i < nla_len(list) / sizeof(*entries); i++) {
		size_t at = position_of(group, entries[i].id);

		if (at < group->count &&
		    weights[at] == entries[i].weight_high * 256U + entries[i].weight_low + 1)
			agreed += group->members[at].buckets;
		else
			has_others = true;
	}
	ours->only_in_linux = !(((struct nhmsg *)nlmsg_data(reply))->nh_flags & RTNH_F_OFFLOAD);
	inspection->agrees = agreed == group->size && !has_others;
	if (stats)
		nla_for_each_nested(entry, stats, left) read_counter(group, entry);
}

static int inspect(struct inspection *inspection, bool with_counters)
{
	struct nl_msg *message =
		kernel_nexthop_message(RTM_GETNEXTHOP, 0, kernel_group_id(inspection->group));

	if (with_counters)
		nla_put_u32(message, ATTR_OP_FLAGS, OP_DUMP_STATS);
	return netlink_ask(message, read_group, inspection);
}

bool kernel_resilient_inspect(const struct backend_group *group)
{
	struct inspection inspection = { .group = group };
	static bool has_counters = true;

	if (has_counters && inspect(&inspection, true) == -EINVAL)
		has_counters = false;
	if (!has_counters)
		inspect(&inspection, false);
	return inspection.agrees;
}

static void read_bucket(struct nlmsghdr *reply, void *context)
{
	struct nlattr *nest = nlmsg_find_attr(reply, sizeof(struct nhmsg), NHA_RES_BUCKET);
	struct nlattr *parts[NHA_RES_BUCKET_MAX + 1];
	struct reading *reading = context;
	size_t index, member;

	if (!nest || nla_parse_nested(parts, NHA_RES_BUCKET_MAX, nest, NULL) ||
	    !parts[NHA_RES_BUCKET_INDEX] || !parts[NHA_RES_BUCKET_NH_ID])
		return;
	index = nla_get_u16(parts[NHA_RES_BUCKET_INDEX]);
	member = position_of(reading->group, nla_get_u32(parts[NHA_RES_BUCKET_NH_ID]));
	reading->found = true;
	if (index < reading->group->size && member < reading->group->count)
		reading->buckets[index].member = reading->buckets[index].target = member;
}

bool kernel_resilient_read(const struct backend_group *group, uint32_t id,
			   struct backend_bucket *buckets)
{
	struct reading reading = { group, buckets, false };

	netlink_ask(kernel_nexthop_message(RTM_GETNEXTHOPBUCKET, NLM_F_DUMP, id), read_bucket,
		    &reading);
	return reading.found;
}

/* How many buckets the kernel gives each member. It rounds the running total of the weights. */
static void find_quotas(const struct backend_group *group, uint32_t *quotas)
{
	uint32_t total = 0, sum = 0, dealt = 0;

	find_weights(group, quotas);
	for (size_t i = 0; i < group->count; i++)
		total += quotas[i];
	for (size_t i = 0; total && i < group->count; i++) {
		sum += quotas[i];
		quotas[i] = (group->size * sum + total / 2) / total - dealt;
		dealt += quotas[i];
	}
}

/* The kernel does not say which buckets will move, only how many each member should end with. */
static void aim_surplus(const struct backend_group *group, struct backend_bucket *buckets)
{
	uint32_t held[WEFT_MAX_PATHS] = { 0 }, quotas[WEFT_MAX_PATHS] = { 0 };
	size_t needy = 0;

	find_quotas(group, quotas);
	for (size_t i = 0; i < group->size; i++)
		held[buckets[i].member]++;
	for (struct backend_bucket *bucket = buckets; bucket < buckets + group->size; bucket++) {
		if (held[bucket->member] <= quotas[bucket->member])
			continue;
		while (held[needy] >= quotas[needy])
			needy++;
		held[bucket->member]--;
		held[needy]++;
		bucket->target = needy;
		bucket->deadline_ns = group->deadline_ns;
	}
}

void kernel_group_read(struct backend_group *group, struct backend_bucket *buckets)
{
	const struct kernel_group *ours = group->user;
	uint64_t now_ns;

	shadow_group_read(group, buckets);
	if (!group->live || group->size == 1)
		return;
	if (ours && ours->installed) {
		kernel_resilient_read(group, ours->id, buckets);
		aim_surplus(group, buckets);
	}
	/* Each counts as busy, which leaves it to the kernel to find the gaps. */
	now_ns = monotonic_ns();
	for (size_t i = 0; i < group->size; i++)
		buckets[i].last_used_ns = now_ns;
}
