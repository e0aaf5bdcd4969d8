// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps the kernel's groups in step, although it drops members and whole groups by itself. */
#include <errno.h>
#include <stdlib.h>

#include "asic-shim/kernel/kernel.h"
#include "asic-shim/system.h"

/* One reading serves all the members of a group. */
#define COUNTERS_FRESH_NS NS_PER_MS

static struct trouble refused;

static struct kernel_group *adopt(struct backend_group *group)
{
	struct kernel_group *ours = group->user;

	if (ours)
		return ours;
	ours = group->user = must_calloc(1, sizeof(*ours) + group->count * sizeof(*ours->members));
	for (size_t i = 0; i < group->count; i++)
		ours->members[i].nexthop = kernel_nexthop_hold(&group->members[i].nexthop);
	return ours;
}

static void bank_counters(struct backend_group *group)
{
	struct kernel_group *ours = group->user;

	kernel_resilient_inspect(group);
	for (size_t i = 0; i < group->count; i++) {
		ours->members[i].earlier_packets += ours->members[i].packets;
		ours->members[i].packets = 0;
	}
}

static int try_write(struct backend_group *group, bool trust_nexthops)
{
	struct kernel_group *ours = group->user;
	int error = 0;

	for (size_t i = 0; i < group->count && !error; i++) {
		struct kernel_nexthop *nexthop = ours->members[i].nexthop;

		if (group->members[i].buckets && !(trust_nexthops && nexthop->installed)) {
			error = kernel_nexthop_install(nexthop->id, &nexthop->address);
			nexthop->installed = !error;
		}
	}
	if (!error && ours->installed)
		error = kernel_resilient_replace(group);
	if (error == -ENOENT || (!error && !ours->installed)) {
		error = kernel_resilient_create(group);
		ours->installed = !error;
		shadow_reroute(group->set);
	}
	return error;
}

void kernel_groups_write(void)
{
	struct backend_group *group;

	index_each (&shadow.changed_groups, group) {
		int error;

		if (!group->in_service || !group->live)
			continue;
		if (adopt(group)->installed)
			bank_counters(group);
		error = try_write(group, true) ? try_write(group, false) : 0;
		/* The news that a port is down is on its way, and brings another write. */
		if (error && error != -ENETDOWN)
			trouble_raise(&refused, "the kernel refuses a group of path set %u: %s",
				      group->set->id, kernel_reason());
	}
}

void kernel_groups_retire(void)
{
	struct backend_group *group;

	index_each (&shadow.changed_groups, group) {
		struct kernel_group *ours = group->user;

		if (!ours || (group->live && !group->destroyed))
			continue;
		bank_counters(group);
		kernel_nexthop_delete(kernel_group_id(group));
		ours->installed = false;
		if (!group->destroyed)
			continue;
		for (size_t i = 0; i < group->count; i++)
			kernel_nexthop_release(ours->members[i].nexthop);
		free(ours);
	}
}

void kernel_groups_audit(void)
{
	struct backend_group *group;

	trouble_clear(&refused);
	index_each (&shadow.groups, group) {
		const struct kernel_group *ours = group->user;

		if (ours && group->live && !(ours->installed && kernel_resilient_inspect(group)))
			shadow_touch_group(group);
	}
}

struct backend_counter kernel_member_counter(struct backend_group *group, size_t member)
{
	struct kernel_group *ours = group->user;

	if (!ours)
		return (struct backend_counter){ 0 };
	if (ours->installed && (!member || monotonic_ns() > ours->counted_ns + COUNTERS_FRESH_NS)) {
		kernel_resilient_inspect(group);
		ours->counted_ns = monotonic_ns();
	}
	return (struct backend_counter){ .packets = ours->members[member].earlier_packets +
						    ours->members[member].packets };
}
