// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/static/ingress.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/static/pins.h"
#include "bgpd-plugin/static/tenants.h"

#define REVIEW_S 1

DEFINE_MTYPE_STATIC(WEFT, WEFT_INGRESS, "Weft ports of tenants");

/* A port that a route leads to. While that route lasts, no other need be looked for. */
struct routed_port {
	struct weft_subnet ingress;
	struct prefix route;
	bool confirmed;
};

static struct routed_port *routed;
static struct weft_subnet *ingresses;
static size_t routed_count, ingress_count;
static struct event *t_review;

static void review(struct event *event);

static const struct weft_prefix *outermost_source(const struct weft_prefix *inside)
{
	const struct weft_tenant *tenant = weft_tenant_of_source(inside);

	for (size_t i = 0; tenant && i < tenant->source_count; i++)
		if (weft_prefix_covers(&tenant->sources[i], inside))
			inside = &tenant->sources[i];
	return inside;
}

bool weft_source_is_outermost(const struct weft_prefix *source)
{
	return outermost_source(source)->length == source->length;
}

static bool is_same(const struct weft_subnet *a, const struct weft_subnet *b)
{
	return a->ifindex == b->ifindex && !memcmp(&a->prefix, &b->prefix, sizeof(a->prefix));
}

static void note_port(ifindex_t ifindex, const struct weft_prefix *source, struct bgp_dest *dest)
{
	struct weft_prefix prefix = weft_prefix_from_frr(bgp_dest_get_prefix(dest));
	struct weft_subnet ingress = { ifindex, *outermost_source(source) };
	size_t i = 0;

	if (!ifindex || weft_port_is_uplink(ifindex) || weft_port_subnets_cover(ifindex, &prefix))
		return;
	while (i < routed_count && !is_same(&routed[i].ingress, &ingress))
		i++;
	if (i == routed_count) {
		routed = XREALLOC(MTYPE_WEFT_INGRESS, routed, ++routed_count * sizeof(*routed));
		weft_refresh_sessions();
		event_add_timer(bm->master, review, NULL, REVIEW_S, &t_review);
	} else if (routed[i].confirmed) {
		return;
	}
	routed[i] = (struct routed_port){ .ingress = ingress, .confirmed = true };
	prefix_copy(&routed[i].route, bgp_dest_get_prefix(dest));
}

static void note_path(struct bgp_dest *dest, const struct bgp_path_info *path,
		      const struct weft_tenant *tenant)
{
	struct weft_prefix prefix = weft_prefix_from_frr(bgp_dest_get_prefix(dest));
	const struct nexthop *resolved = path->nexthop ? path->nexthop->nexthop : NULL;
	const struct interface *port = weft_peer_port(path->peer);

	for (size_t i = 0; i < tenant->source_count; i++) {
		const struct weft_prefix *source = &tenant->sources[i];

		if (!weft_prefix_overlap(source, &prefix))
			continue;
		if (!resolved)
			note_port(port ? port->ifindex : path->attr->nh_ifindex, source, dest);
		for (const struct nexthop *via = resolved; via; via = via->next)
			note_port(via->ifindex, source, dest);
	}
}

void weft_ingress_note(struct bgp_dest *dest)
{
	const struct bgp_path_info *path;

	for_each_path (path, dest) {
		const struct interface *port = weft_peer_port(path->peer);
		const struct weft_tenant *tenant;

		if (CHECK_FLAG(path->flags, BGP_PATH_REMOVED | BGP_PATH_HISTORY) ||
		    (port && weft_port_is_uplink(port->ifindex)))
			continue;
		tenant = weft_tenant_of_path(path);
		if (tenant)
			note_path(dest, path, tenant);
	}
}

static void note_all(struct bgp *bgp)
{
	for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++)
		for (struct bgp_dest *dest = bgp_table_top(bgp->rib[afi][SAFI_UNICAST]); dest;
		     dest = bgp_route_next(dest))
			weft_ingress_note(dest);
}

/* Closes the ports that have lost their last route. */
static void review(struct event *event)
{
	struct bgp *bgp = weft_static_config()->tenant_count ? bgp_get_default() : NULL;
	bool all_confirmed = true;
	size_t kept = 0;

	for (size_t i = 0; i < routed_count; i++)
		routed[i].confirmed = false;
	for (size_t i = 0; bgp && i < routed_count; i++) {
		struct bgp_dest *dest = weft_dest_find(bgp, &routed[i].route);

		if (dest)
			weft_ingress_note(dest);
		all_confirmed &= routed[i].confirmed;
	}
	if (!all_confirmed)
		note_all(bgp);

	for (size_t i = 0; i < routed_count; i++)
		if (routed[i].confirmed)
			routed[kept++] = routed[i];
	if (kept < routed_count)
		weft_refresh_sessions();
	routed_count = kept;
	if (routed_count)
		event_add_timer(bm->master, review, NULL, REVIEW_S, &t_review);
}

/* A tenant may have lost the source since its route was noted. */
static void add(ifindex_t ifindex, const struct weft_prefix *inside)
{
	struct weft_subnet ingress = { ifindex, *outermost_source(inside) };

	if (!weft_tenant_of_source(inside))
		return;
	for (size_t i = 0; i < ingress_count; i++)
		if (is_same(&ingresses[i], &ingress))
			return;
	ingresses[ingress_count++] = ingress;
}

void weft_ingress_refresh(void)
{
	const struct weft_subnets subnets = weft_tenant_subnets();

	ingresses = XREALLOC(MTYPE_WEFT_INGRESS, ingresses,
			     (subnets.count + routed_count + 1) * sizeof(*ingresses));
	ingress_count = 0;
	for (size_t i = 0; i < subnets.count; i++)
		add(subnets.at[i].ifindex, &subnets.at[i].prefix);
	for (size_t i = 0; i < routed_count; i++)
		add(routed[i].ingress.ifindex, &routed[i].ingress.prefix);
}

struct weft_subnets weft_ingresses(void)
{
	return (struct weft_subnets){ ingresses, ingress_count };
}

void weft_ingress_fini(void)
{
	event_cancel(&t_review);
	XFREE(MTYPE_WEFT_INGRESS, routed);
	XFREE(MTYPE_WEFT_INGRESS, ingresses);
	routed_count = ingress_count = 0;
}
