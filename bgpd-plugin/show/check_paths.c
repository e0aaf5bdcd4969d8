// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What "show fabric check" learns of the fabric's shape from BGP's paths. A pathlist's routes are
 * alike, so one of each is looked at.
 */
#include "bgpd-plugin/show/findings.h"

#include "bgpd/bgp_mpath.h"

#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/state/stack.h"

#define MAX_NAMED 8
/* Routes whose every path is read. The agent asks often. */
#define MAX_COMPARED 128
/* A super-spine, another pod's spine, and its leaf. */
#define HOPS_ACROSS_PODS 3

struct named {
	uint32_t ifindexes[MAX_NAMED];
	size_t count;
};

/* False if the port has been named already, or too many have. */
static bool name_once(struct named *named, uint32_t ifindex)
{
	for (size_t i = 0; i < named->count; i++)
		if (named->ifindexes[i] == ifindex)
			return false;
	if (named->count == MAX_NAMED)
		return false;
	named->ifindexes[named->count++] = ifindex;
	return true;
}

/* An AS that prepends itself counts once. */
static unsigned int hops_of(const struct bgp_path_info *path)
{
	unsigned int hops = 0;
	as_t last = 0;

	for (const struct assegment *run = path->attr->aspath->segments; run; run = run->next)
		for (size_t i = 0; i < run->length; last = run->as[i++])
			hops += run->as[i] != last;
	return hops;
}

static bool is_fabric_path(struct bgp_path_info *path)
{
	return path && path->sub_type == BGP_ROUTE_NORMAL && weft_path_is_usable(path) &&
	       path->peer->sort == BGP_PEER_EBGP && !weft_session_is_edge(path->peer);
}

static bool is_multipath(const struct bgp_path_info *path)
{
	return CHECK_FLAG(path->flags, BGP_PATH_SELECTED | BGP_PATH_MULTIPATH);
}

static bool is_same_router(const struct peer *a, const struct peer *b)
{
	return a->as == b->as && a->remote_id.s_addr == b->remote_id.s_addr;
}

static struct bgp_path_info *sample_of(const struct weft_pathlist *pathlist)
{
	struct weft_route *route = LIST_FIRST(&pathlist->routes);

	return route ? weft_best_path(container_of(route, struct weft_prefix_state, route)->dest)
		     : NULL;
}

/* Spines originate loopbacks and the subnets of their links, and leaves have larger ones too. */
static bool is_subnet_of_hosts(const struct bgp_path_info *path)
{
	const struct prefix *prefix = bgp_dest_get_prefix(path->net);

	return prefix->prefixlen && prefix->prefixlen + 2 < 8 * prefix_blen(prefix);
}

static bool is_from_leaf(const struct bgp_path_info *direct)
{
	return is_subnet_of_hosts(direct) && weft_peer_speaks_weft(direct->peer);
}

static bool is_leaf(const struct peer *peer)
{
	const struct weft_pathlist *pathlist;

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link) {
		struct bgp_path_info *best = sample_of(pathlist);

		if (is_fabric_path(best) && is_same_router(best->peer, peer) &&
		    hops_of(best) == 1 && is_from_leaf(best))
			return true;
	}
	return false;
}

static bool has_hosts(const struct bgp *bgp)
{
	const struct weft_pathlist *pathlist;

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link)
		if (pathlist->paths.vrf_id == bgp->vrf_id &&
		    pathlist->paths.kind == WEFT_PATHS_OWN &&
		    pathlist->paths.members[0].nexthop.ifindex && sample_of(pathlist) &&
		    is_subnet_of_hosts(sample_of(pathlist)))
			return true;
	return false;
}

/* The link between two leaves of a pair is by custom a bond, or a VLAN on one. */
static bool is_plain_cable(const struct interface *port)
{
	return port && !weft_stacking_of(port->ifindex).parent &&
	       !weft_stacking_of(port->ifindex).has_no_cable &&
	       !weft_bond_member_after(port->ifindex, 0);
}

/*
 * No three switches of a Clos fabric are each other's neighbours. All three of a triangle see it.
 * So the third must be no leaf, and the cable must join two leaves or be in two such triangles.
 */
static bool closes_triangle(const struct bgp_path_info *direct)
{
	const struct peer *third = NULL;
	struct bgp_path_info *path;

	for_each_path (path, direct->net) {
		if (!is_fabric_path(path) || path->peer->group != direct->peer->group ||
		    hops_of(path) != 2 ||
		    aspath_get_last_as(path->attr->aspath) != direct->peer->as ||
		    (third && is_same_router(third, path->peer)) ||
		    !is_plain_cable(weft_peer_port(path->peer)) || is_leaf(path->peer))
			continue;
		if (third)
			return true;
		third = path->peer;
	}
	return third && is_from_leaf(direct) && has_hosts(direct->peer->bgp);
}

static void check_cable(struct named *named, const struct bgp_path_info *direct)
{
	const struct peer *peer = direct->peer;
	const struct interface *port = weft_peer_port(peer);

	if (is_plain_cable(port) && closes_triangle(direct) && name_once(named, port->ifindex))
		weft_found(WEFT_MISCABLED, port->name,
			   "%s is miscabled: it leads to %s, which is in our own tier", port->name,
			   peer->hostname ?: weft_peer_name(peer));
}

/* A path that bgpd leaves out although only its AS path differs, or NULL. */
static const struct bgp_path_info *left_out_for_its_as(const struct bgp_path_info *best)
{
	struct bgp_path_info *path;

	for_each_path (path, best->net)
		if (is_fabric_path(path) && !is_multipath(path) &&
		    path->peer->as != best->peer->as && path->attr->weight == best->attr->weight &&
		    path->attr->local_pref == best->attr->local_pref &&
		    aspath_count_hops(path->attr->aspath) == aspath_count_hops(best->attr->aspath))
			return path;
	return NULL;
}

static void check_values(struct named *named, const struct weft_paths *paths)
{
	bool any = false;

	for (size_t i = 0; i < paths->member_count && !any; i++)
		any = paths->signals[i].link_bytes_per_s != WEFT_NO_VALUE;
	for (size_t i = 0; any && i < paths->member_count; i++) {
		const struct weft_signal *signal = &paths->signals[i];
		uint32_t ifindex = paths->members[i].nexthop.ifindex;

		/* A member that is dead has no node. */
		if (signal->link_bytes_per_s == WEFT_NO_VALUE && signal->node &&
		    !signal->from_origin && weft_port_name(ifindex) && name_once(named, ifindex))
			weft_found(WEFT_NO_BANDWIDTH, weft_port_name(ifindex),
				   "the neighbor on %s advertises no bandwidth where others do%s",
				   weft_port_name(ifindex),
				   paths->missing == WEFT_MISSING_EQUAL
					   ? ", so theirs is ignored too"
					   : "");
	}
}

static bool is_among_paths(const struct peer *peer, const struct bgp_path_info *best)
{
	struct bgp_path_info *path;

	for_each_path (path, best->net)
		if (path->peer->as == peer->as && hops_of(path) == hops_of(best))
			return true;
	return false;
}

/* far is a route to another pod. Its neighbours are super-spines if we also have a leaf. */
static void check_division(const struct bgp_path_info *far, const struct peer *leaf)
{
	const struct peer *first = NULL;
	struct bgp_path_info *path;

	if (is_among_paths(leaf, far))
		return;
	for_each_path (path, far->net) {
		struct weft_bandwidth_policy policy;

		if (!is_fabric_path(path) || !is_multipath(path))
			continue;
		policy = weft_bandwidth_policy_of(path->peer);
		if (policy.divide || policy.action != WEFT_BANDWIDTH_REGENERATE)
			continue;
		if (first && !is_same_router(first, path->peer)) {
			weft_found_at_neighbor(
				WEFT_NO_DIVIDE, first,
				"and other super-spines are each sent all our capacity, so it is counted several times");
			return;
		}
		first = path->peer;
	}
}

void weft_check_paths(struct bgp *bgp)
{
	bool relaxed = CHECK_FLAG(bgp->flags, BGP_FLAG_ASPATH_MULTIPATH_RELAX);
	const struct bgp_path_info *left_out = NULL, *far = NULL;
	struct named miscabled = { 0 }, silent = { 0 };
	const struct weft_pathlist *pathlist;
	const struct peer *leaf = NULL;
	size_t compared = 0;

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link) {
		struct bgp_path_info *best = sample_of(pathlist);

		if (pathlist->paths.vrf_id != bgp->vrf_id || !is_fabric_path(best))
			continue;
		check_values(&silent, &pathlist->paths);
		if (!relaxed && !left_out && compared++ < MAX_COMPARED)
			left_out = left_out_for_its_as(best);
		if (hops_of(best) >= HOPS_ACROSS_PODS && pathlist->paths.member_count > 1)
			far = best;
		if (hops_of(best) != 1)
			continue;
		check_cable(&miscabled, best);
		if (is_from_leaf(best))
			leaf = best->peer;
	}
	if (left_out)
		weft_found_at_neighbor(WEFT_NO_MULTIPATH_RELAX, left_out->peer,
				       "carries nothing to %pBD, only because its AS differs",
				       left_out->net);
	if (far && leaf)
		check_division(far, leaf);
}
