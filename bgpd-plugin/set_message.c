// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/survey.h"
#include "bgpd-plugin/set_message.h"

static ProtobufCBinaryData pack(Weft__PathSet *set, bool remove)
{
	Weft__Change change = WEFT__CHANGE__INIT;

	change.remove = remove;
	change.object_case = WEFT__CHANGE__OBJECT_PATH_SET;
	change.path_set = set;
	return weft_message_pack(&change.base);
}

ProtobufCBinaryData weft_set_pack(const struct weft_set *set, uint32_t parent_id)
{
	const struct weft_paths *paths = set->paths;
	const struct weft_config *config = weft_config_of(bgp_lookup_by_vrf_id(paths->vrf_id));
	Weft__Member members[WEFT_SURVEY_MAX], *member_list[WEFT_SURVEY_MAX];
	Weft__Group groups[paths->class_count], *group_list[paths->class_count];
	Weft__Nexthop nexthops[WEFT_SURVEY_MAX];
	Weft__PathSet message = WEFT__PATH_SET__INIT;
	uint64_t standby[WEFT_SURVEY_MAX];

	for (size_t i = 0; i < paths->member_count; i++) {
		nexthops[i] = weft_nexthop_message(&paths->members[i].nexthop);
		weft__member__init(&members[i]);
		members[i].nexthop = &nexthops[i];
		members[i].vrf_id = paths->members[i].vrf_id;
		member_list[i] = &members[i];
		standby[i] = !weft_paths_weights(paths, 0)[i];
	}
	for (size_t i = 0; i < paths->class_count; i++) {
		weft__group__init(&groups[i]);
		groups[i].class_id = paths->classes[i];
		groups[i].n_weights = paths->member_count;
		groups[i].weights = (uint64_t *)weft_paths_weights(paths, i);
		group_list[i] = &groups[i];
	}
	/* A path that advertises zero, or nothing, is still better than none. */
	groups[0].n_standby_weights = paths->member_count;
	groups[0].standby_weights = standby;

	message.id = set->id;
	message.parent_id = parent_id;
	message.n_members = paths->member_count;
	message.members = member_list;
	message.n_groups = paths->class_count;
	message.groups = group_list;
	message.move_gap_us = config->move_gap_us;
	message.move_force_ms = config->move_force_ms;
	return pack(&message, false);
}

ProtobufCBinaryData weft_set_pack_removal(uint32_t id)
{
	Weft__PathSet message = WEFT__PATH_SET__INIT;

	message.id = id;
	return pack(&message, true);
}
