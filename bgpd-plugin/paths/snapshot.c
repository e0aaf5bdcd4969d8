// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/paths/aggregates.h"
#include "bgpd-plugin/paths/signals.h"
#include "bgpd-plugin/state/links.h"

struct bgp *weft_owning_instance(struct bgp *bgp, const struct bgp_path_info *best)
{
	if (best->extra && best->extra->vrfleak && best->extra->vrfleak->bgp_orig &&
	    weft_config_of(bgp)->mode == WEFT_MODE_OFF)
		return best->extra->vrfleak->bgp_orig;
	return bgp;
}

enum weft_missing_bandwidth weft_missing_bandwidth_in(const struct bgp *bgp,
						      const struct weft_config *config)
{
	switch (bgp->lb_handling) {
	case BGP_LINK_BW_IGNORE_BW:
		return WEFT_MISSING_UNWEIGHTED;
	case BGP_LINK_BW_SKIP_MISSING:
		return WEFT_MISSING_SKIP;
	case BGP_LINK_BW_DEFWT_4_MISSING:
		return WEFT_MISSING_LEAST;
	case BGP_LINK_BW_ECMP:
		break;
	}
	return config->missing_bandwidth;
}

/* Any value ranks above none. */
static uint64_t bandwidth_rank(const struct weft_path_snapshot_entry *entry)
{
	struct weft_bandwidth bandwidth = weft_attr_link_bandwidth(entry->path->attr).bandwidth;

	return bandwidth.present + bandwidth.bytes_per_s;
}

/* With add-path, FRR sends its total only on its best path. So the highest value comes first. */
static int entry_compare(const void *first, const void *second)
{
	const struct weft_path_snapshot_entry *a = first, *b = second;
	int order = weft_member_compare(&a->hop.member, &b->hop.member);

	if (!order)
		order = numcmp(bandwidth_rank(b), bandwidth_rank(a));
	return order ? order : numcmp(a->selected_as, b->selected_as);
}

static bool is_chosen(const struct weft_selection *selection, size_t index)
{
	for (size_t row = 0; row < selection->row_count; row++)
		if (selection->chosen[row][index])
			return true;
	return false;
}

/* Paths whose port is down are left out. */
static void gather(struct weft_path_snapshot *snapshot, const struct weft_selection *selection)
{
	size_t count = 0, limit = MIN(multipath_num, (unsigned int)WEFT_SNAPSHOT_MAX);

	for (size_t i = 0; i < selection->path_count && count < limit; i++) {
		if (!is_chosen(selection, i))
			continue;
		snapshot->entries[count] = (struct weft_path_snapshot_entry){
			.path = selection->paths[i],
			.hop = weft_hop_of(selection->paths[i]),
			.selected_as = i,
		};
		count += snapshot->entries[count].hop.resolved_count > 0;
	}
	qsort(snapshot->entries, count, sizeof(snapshot->entries[0]), entry_compare);
	snapshot->paths.member_count = count;
}

/* Two reflectors, or add-path, bring one next hop twice. A class may use it if it chose either. */
static void merge_duplicates(struct weft_path_snapshot *snapshot, struct weft_selection *selection)
{
	size_t count = 0;

	for (size_t i = 0; i < snapshot->paths.member_count; i++) {
		const struct weft_path_snapshot_entry *entry = &snapshot->entries[i];

		if (!count || weft_member_compare(&snapshot->entries[count - 1].hop.member,
						  &entry->hop.member)) {
			snapshot->entries[count++] = *entry;
			continue;
		}
		for (size_t row = 0; row < selection->row_count; row++)
			selection->chosen[row][snapshot->entries[count - 1].selected_as] |=
				selection->chosen[row][entry->selected_as];
	}
	snapshot->paths.member_count = count;
}

/*
 * Leaves out the paths that a table-map denies, as bgpd does. If that is all of them they stay, as
 * a shorter prefix may still take the traffic that we advertise for. Returns why the prefix can
 * have no path set, or NULL.
 */
static const char *apply_table_map(struct weft_path_snapshot *snapshot, struct bgp_dest *dest)
{
	const struct bgp_table *table = bgp_dest_table(dest);
	const struct bgp_rmap *map = &table->bgp->table_map[table->afi][table->safi];
	const char *reason = NULL;
	size_t count = 0;

	if (!map->name || !snapshot->paths.member_count)
		return NULL;
	for (size_t i = 0; i < snapshot->paths.member_count; i++) {
		struct weft_path_snapshot_entry *entry = &snapshot->entries[i];
		struct bgp_path_info path = *entry->path;
		struct attr attr = weft_attr_copy(path.attr);
		bool denied, remapped;

		path.attr = &attr;
		denied = route_map_apply(map->map, bgp_dest_get_prefix(dest), &path) ==
			 RMAP_DENYMATCH;
		remapped = !weft_path_has_gateway(&path, &entry->hop.member.nexthop.gateway);
		bgp_attr_flush(&attr);
		if (denied)
			continue;
		entry->remapped = remapped;
		if (remapped)
			reason = "a table-map changes a next hop";
		snapshot->entries[count++] = *entry;
	}
	if (!count)
		return "a table-map denies it";
	snapshot->paths.member_count = count;
	return reason;
}

static uint64_t origin_of(const struct weft_path_snapshot *snapshot,
			  const struct bgp_path_info *best)
{
	struct weft_communities list = weft_attr_communities(best->attr);
	uint64_t origin = weft_route_origin_find(&list);
	uint32_t as[WEFT_SNAPSHOT_MAX];

	if (origin)
		return origin;
	for (size_t i = 0; i < snapshot->paths.member_count; i++)
		as[i] = aspath_get_last_as(snapshot->entries[i].path->attr->aspath);
	return weft_origin_from_as(as, snapshot->paths.member_count);
}

static const char *unshared_reason_of_path(const struct weft_path_snapshot_entry *entry, afi_t afi)
{
	const struct weft_nexthop *nexthop = &entry->hop.member.nexthop;
	const struct bgp_path_info *path = entry->path;
	const struct attr *attr = path->attr;

	if (path->sub_type != BGP_ROUTE_NORMAL)
		return "it is imported from another table";
	if (BGP_PATH_INFO_NUM_LABELS(path) || weft_path_has_sid_or_policy(path))
		return "it has a label, a SID or an SR-TE policy";
	if (attr->rmap_table_id || attr->nh_type == NEXTHOP_TYPE_BLACKHOLE)
		return "a route-map sends it elsewhere";
	if (!nexthop->ifindex || (afi == AFI_IP6 && nexthop->gateway.family != WEFT_IPV6))
		return "a next hop is not a direct neighbor";
	return NULL;
}

static const char *unshared_reason(const struct weft_path_snapshot *snapshot, struct bgp_dest *dest)
{
	const struct bgp_table *table = bgp_dest_table(dest);
	const char *found = NULL;

	if (!snapshot->paths.member_count)
		return "all its ports are down";
	for (size_t i = 0; i < snapshot->paths.member_count && !found; i++)
		found = unshared_reason_of_path(&snapshot->entries[i], table->afi);
	return found;
}

static void note_third_parties(const struct weft_path_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->paths.member_count; i++) {
		const struct bgp_path_info *path = snapshot->entries[i].path;
		uint32_t ifindex = snapshot->entries[i].hop.member.nexthop.ifindex;
		const struct interface *port = weft_peer_port(path->peer);

		if (path->sub_type != BGP_ROUTE_NORMAL ||
		    (port && (uint32_t)port->ifindex != ifindex))
			weft_link_note_third_party(ifindex);
	}
}

static void keep_dead_members(struct weft_path_snapshot *snapshot, const struct weft_paths *current)
{
	size_t live = 0, count = snapshot->paths.member_count;

	if (current->member_count <= count ||
	    (current->origin != snapshot->paths.origin &&
	     weft_origin_kind(current->origin) != WEFT_ORIGIN_MANY_AS))
		return;
	for (size_t i = 0; i < current->member_count; i++) {
		if (live < count &&
		    !weft_member_compare(&current->members[i], &snapshot->entries[live].hop.member))
			live++;
		else if (weft_link_of(&current->members[i]).alive)
			return;
	}
	if (live < count)
		return;

	/* From the end, so that the live entries spread out in place. */
	for (size_t i = current->member_count; i--;) {
		const struct weft_path_snapshot_entry dead = { .hop.member = current->members[i] };

		if (live && !weft_member_compare(&current->members[i],
						 &snapshot->entries[live - 1].hop.member))
			snapshot->entries[i] = snapshot->entries[--live];
		else
			snapshot->entries[i] = dead;
	}
	snapshot->paths.member_count = current->member_count;
	snapshot->paths.origin = current->origin;
}

uint8_t *weft_path_snapshot_add_class(struct weft_path_snapshot *snapshot, struct weft_class class)
{
	size_t row = snapshot->paths.class_count++;

	snapshot->classes[row] = class;
	return memset(snapshot->eligible + row * snapshot->paths.member_count, 0,
		      snapshot->paths.member_count);
}

static void take_learned(struct weft_path_snapshot *snapshot, const struct weft_config *config,
			 struct bgp_dest *dest, struct bgp_path_info *best,
			 const struct weft_paths *current)
{
	static struct weft_selection selection;

	weft_select(&selection, config, dest, best);
	gather(snapshot, &selection);
	note_third_parties(snapshot);
	snapshot->unshared_reason =
		apply_table_map(snapshot, dest) ?: unshared_reason(snapshot, dest);
	merge_duplicates(snapshot, &selection);
	snapshot->paths.origin = origin_of(snapshot, best);
	snapshot->paths.missing = weft_missing_bandwidth_in(bgp_dest_table(dest)->bgp, config);
	snapshot->paths.kind = snapshot->unshared_reason ? WEFT_PATHS_UNSHARED : WEFT_PATHS_SHARED;
	if (current && !snapshot->unshared_reason)
		keep_dead_members(snapshot, current);

	for (size_t i = 0; i < snapshot->paths.member_count; i++)
		snapshot->members[i] = snapshot->entries[i].hop.member;
	weft_signals_read(snapshot, config);

	for (size_t row = 0; row < selection.row_count; row++) {
		uint8_t *eligible = weft_path_snapshot_add_class(snapshot, selection.classes[row]);

		for (size_t i = 0; i < snapshot->paths.member_count; i++)
			eligible[i] = snapshot->entries[i].path &&
				      selection.chosen[row][snapshot->entries[i].selected_as];
	}
}

/* One that a route-map has set wins. With as-set, bgpd copies the contributors' values too. */
static struct weft_bandwidth own_bandwidth(struct bgp_dest *dest, const struct bgp_path_info *best)
{
	if (best->sub_type == BGP_ROUTE_AGGREGATE &&
	    !CHECK_FLAG(best->attr->rmap_change_flags, BATTR_RMAP_LINK_BW_SET))
		return weft_aggregate_bandwidth(dest);
	return weft_attr_link_bandwidth(best->attr).bandwidth;
}

static void take_own(struct weft_path_snapshot *snapshot, struct bgp_dest *dest,
		     struct bgp_path_info *best)
{
	struct bgp *bgp = bgp_dest_table(dest)->bgp;
	const struct interface *port = weft_downlink_of(bgp, best, bgp_dest_get_prefix(dest));

	snapshot->unshared_reason = "it is our own";
	snapshot->paths.kind = WEFT_PATHS_OWN;
	snapshot->paths.member_count = 1;
	snapshot->entries[0] = (struct weft_path_snapshot_entry){ 0 };
	snapshot->members[0] = port ? weft_member_on(port) : (struct weft_member){ 0 };
	snapshot->signals[0] = (struct weft_signal){
		.link_bytes_per_s = weft_signal_value(own_bandwidth(dest, best)),
		.path_bytes_per_s = WEFT_NO_VALUE,
	};
	weft_path_snapshot_add_class(snapshot,
				     (struct weft_class){ WEFT_DEFAULT_CLASS, WEFT_NO_CLASS });
}

struct weft_path_snapshot *weft_path_snapshot_take(struct bgp_dest *dest,
						   struct bgp_path_info *best,
						   const struct weft_paths *current)
{
	const struct bgp *owner = weft_owning_instance(bgp_dest_table(dest)->bgp, best);
	/* It is too large for the stack. */
	static struct weft_path_snapshot snapshot;

	snapshot.paths = (struct weft_paths){
		.vrf_id = owner->vrf_id,
		.members = snapshot.members,
		.classes = snapshot.classes,
		.eligible = snapshot.eligible,
		.signals = snapshot.signals,
	};
	if (weft_path_is_learned(best))
		take_learned(&snapshot, weft_config_of(owner), dest, best, current);
	else
		take_own(&snapshot, dest, best);
	return &snapshot;
}
