// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/set_message.h"
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/rib/corrections.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/sets.h"

/* Room for the parts of one message. It is too large for the stack. */
static struct {
	Weft__Member members[WEFT_SNAPSHOT_MAX], *member_list[WEFT_SNAPSHOT_MAX];
	Weft__Nexthop nexthops[WEFT_SNAPSHOT_MAX];
	Weft__Number remote[WEFT_SNAPSHOT_MAX];
	Weft__Group groups[WEFT_SNAPSHOT_ROWS], *group_list[WEFT_SNAPSHOT_ROWS];
	Weft__Number standby_classes[WEFT_SNAPSHOT_ROWS];
	uint64_t weights[WEFT_SNAPSHOT_ROWS][WEFT_SNAPSHOT_MAX];
	uint64_t spare[WEFT_SNAPSHOT_MAX];
} room;

static ProtobufCBinaryData pack(Weft__PathSet *set, bool remove)
{
	Weft__Change change = WEFT__CHANGE__INIT;

	change.remove = remove;
	change.object_case = WEFT__CHANGE__OBJECT_PATH_SET;
	change.path_set = set;
	return weft_message_pack(&change.base);
}

static void put_members(Weft__PathSet *message, const struct weft_paths *paths)
{
	for (size_t i = 0; i < paths->member_count; i++) {
		room.nexthops[i] = weft_nexthop_message(&paths->members[i].nexthop);
		weft__member__init(&room.members[i]);
		room.members[i].nexthop = &room.nexthops[i];
		room.members[i].vrf_id = paths->members[i].vrf_id;
		room.members[i].follows = paths->signals[i].follows != WEFT_FOLLOWS_NOT;
		room.member_list[i] = &room.members[i];
	}
	message->n_members = paths->member_count;
	message->members = room.member_list;
}

/* A member's reading is from the first class that uses it. */
static void put_readings(const struct weft_set *set, size_t row)
{
	struct weft_reading readings[WEFT_SNAPSHOT_MAX];

	if (!weft_corrections_read(set->pathlist, row, readings))
		return;
	for (size_t i = 0; i < set->paths->member_count; i++) {
		Weft__Member *member = &room.members[i];

		if (!room.weights[row][i] || !readings[i].remote.present ||
		    member->remote_congestion_permille)
			continue;
		member->remote_congestion_permille =
			weft_number_message(&room.remote[i], readings[i].remote.permille);
		member->remote_bytes_per_s =
			weft_pathlist_ucmp(set->pathlist)->members[i].link_bandwidth.bytes_per_s;
	}
}

static void put_group(const struct weft_set *set, size_t row)
{
	const struct weft_class *class = &set->paths->classes[row];
	Weft__Group *group = room.group_list[row] = &room.groups[row];

	weft__group__init(group);
	group->class_id = class->id;
	group->n_weights = set->paths->member_count;
	group->weights = room.weights[row];
	weft_set_weights(set, row, group->weights);
	if (class->standby_id != WEFT_NO_CLASS)
		group->standby_class_id =
			weft_number_message(&room.standby_classes[row], class->standby_id);
	put_readings(set, row);
}

/* Any path is better than none: one that advertises zero or nothing, is lossy, or was down. */
static void put_spares(const struct weft_paths *paths)
{
	if (room.groups[0].standby_class_id)
		return;
	for (size_t i = 0; i < paths->member_count; i++)
		room.spare[i] = weft_paths_eligible(paths, 0)[i] && !room.weights[0][i];
	room.groups[0].n_standby_weights = paths->member_count;
	room.groups[0].standby_weights = room.spare;
}

ProtobufCBinaryData weft_set_pack(const struct weft_set *set, const struct weft_lineage *lineage,
				  bool only_corrections)
{
	const struct weft_config *config = weft_config_of_vrf(set->paths->vrf_id);
	Weft__Prefix prefix = weft_prefix_message(&lineage->prefix);
	Weft__PathSet message = WEFT__PATH_SET__INIT;
	Weft__Route first_route = WEFT__ROUTE__INIT;

	put_members(&message, set->paths);
	for (size_t row = 0; row < set->paths->class_count; row++)
		put_group(set, row);
	put_spares(set->paths);

	message.id = set->id;
	message.parent_id = lineage->parent_id;
	message.first_route = &first_route;
	first_route.table = lineage->table;
	first_route.prefix = &prefix;
	message.n_groups = set->paths->class_count;
	message.groups = room.group_list;
	message.move_gap_us = config->move_gap_us;
	message.move_force_ms = config->move_force_ms;
	message.gentle = only_corrections;
	message.origin = set->paths->origin;
	return pack(&message, false);
}

ProtobufCBinaryData weft_set_pack_removal(uint32_t id)
{
	Weft__PathSet message = WEFT__PATH_SET__INIT;

	message.id = id;
	return pack(&message, true);
}
