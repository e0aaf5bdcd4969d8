// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/paths/anchors.h"
#include "bgpd-plugin/base/originate.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/state/neighbors.h"
#include "core/pace.h"

/* Under steady change bgpd's queue is cheaper, as it takes several neighbours' UPDATEs as one. */
#define MAX_UPDATED 1024
#define PACE_INTERVAL_MS 20

DEFINE_MTYPE_STATIC(WEFT, WEFT_ANCHORS, "Weft anchors");

PREDECL_DLIST(instances);

struct instance {
	struct instances_item item;
	struct bgp *bgp;
	struct {
		size_t own_prefixes;
		uint64_t origin; /* whose anchor we advertise, or 0 */
	} families[AFI_MAX];

	struct weft_pace pace;
	size_t updated_count;
	struct prefix updated[MAX_UPDATED];
	struct event *t_updated;
};

DECLARE_DLIST(instances, struct instance, item);

static struct instances_head instances = INIT_DLIST(instances);
static void (*on_updated)(struct bgp_dest *dest);

static struct instance *find(const struct bgp *bgp)
{
	struct instance *instance;

	frr_each (instances, &instances, instance)
		if (instance->bgp == bgp)
			break;
	return instance;
}

static struct instance *instance_of(struct bgp *bgp)
{
	struct instance *instance = find(bgp);

	if (!instance) {
		instance = XCALLOC(MTYPE_WEFT_ANCHORS, sizeof(*instance));
		instance->bgp = bgp;
		instances_add_tail(&instances, instance);
	}
	return instance;
}

/* The router ID itself, or for IPv6 that mapped into ::ffff:0:0/96. */
static struct prefix anchor_prefix(afi_t afi, uint64_t origin)
{
	struct in_addr router_id = { htonl(weft_router_of_origin(origin)) };
	struct prefix prefix = { .family = afi2family(afi) };

	prefix.prefixlen = prefix_blen(&prefix) * 8;
	if (afi == AFI_IP)
		prefix.u.prefix4 = router_id;
	else
		ipv4_to_ipv4_mapped_ipv6(&prefix.u.prefix6, router_id);
	return prefix;
}

uint64_t weft_origin_anchored_by(const struct prefix *prefix)
{
	if (!is_host_route(prefix))
		return 0;
	if (prefix->family == AF_INET)
		return weft_origin_of_router(ntohl(prefix->u.prefix4.s_addr));
	if (IN6_IS_ADDR_V4MAPPED(&prefix->u.prefix6))
		return weft_origin_of_router(ntohl(prefix->u.prefix6.s6_addr32[3]));
	return 0;
}

struct bgp_dest *weft_anchor_of(struct bgp *bgp, afi_t afi, uint64_t origin)
{
	struct prefix prefix = anchor_prefix(afi, origin);

	return bgp && weft_router_of_origin(origin) ? weft_dest_find(bgp, &prefix) : NULL;
}

uint64_t weft_own_origin(const struct bgp *bgp, afi_t afi)
{
	const struct instance *instance = find(bgp);

	return instance ? instance->families[afi].origin : 0;
}

void weft_anchors_count_own(struct bgp *bgp, afi_t afi, int change)
{
	size_t *count = &instance_of(bgp)->families[afi].own_prefixes;

	*count += change;
	if (!*count || (change > 0 && *count == WEFT_ANCHOR_MIN_PREFIXES))
		weft_refresh_sessions();
}

bool weft_path_is_only_anchor(const struct bgp_path_info *path)
{
	if (path->type == WEFT_ROUTE_TYPE)
		return !path->attr->nh_ifindex;
	return path->peer != path->peer->bgp->peer_self &&
	       (weft_peer_info_in(path->peer, path->attr).flags & WEFT_PEER_INFO_ONLY_ANCHOR);
}

static void take_updates(struct event *event)
{
	struct instance *instance = EVENT_ARG(event);

	for (size_t i = 0; i < instance->updated_count; i++) {
		struct bgp_dest *dest = weft_dest_find(instance->bgp, &instance->updated[i]);

		if (dest)
			on_updated(dest);
	}
	instance->updated_count = 0;
}

void weft_anchor_updated(struct bgp *bgp, const struct prefix *prefix)
{
	struct instance *instance = instance_of(bgp);
	struct prefix *slot;

	if (instance->updated_count == MAX_UPDATED ||
	    !weft_pace_take(&instance->pace, weft_now_ms(), PACE_INTERVAL_MS, MAX_UPDATED))
		return;
	slot = &instance->updated[instance->updated_count++];
	prefix_copy(slot, prefix);
	event_add_event(bm->master, take_updates, instance, 0, &instance->t_updated);
}

static void refresh_family(struct instance *instance, afi_t afi)
{
	uint64_t *origin = &instance->families[afi].origin, wanted = 0;
	size_t needed = *origin ? 1 : WEFT_ANCHOR_MIN_PREFIXES;
	struct bgp *bgp = instance->bgp;
	struct prefix prefix;

	if (weft_config_is_active(weft_config_of(bgp)) && bgp->router_id.s_addr &&
	    instance->families[afi].own_prefixes >= needed)
		wanted = weft_origin_of_router(ntohl(bgp->router_id.s_addr));
	if (wanted == *origin)
		return;

	prefix = anchor_prefix(afi, *origin);
	if (*origin)
		weft_withdraw(bgp, &prefix);
	prefix = anchor_prefix(afi, wanted);
	if (wanted)
		weft_originate(bgp, &prefix, 0, wanted);
	*origin = wanted;
	weft_refresh_routes();
}

void weft_anchors_refresh(void)
{
	struct instance *instance;

	frr_each (instances, &instances, instance) {
		refresh_family(instance, AFI_IP);
		refresh_family(instance, AFI_IP6);
	}
}

void weft_anchors_forget(const struct bgp *bgp)
{
	struct instance *instance = find(bgp);

	if (!instance)
		return;
	event_cancel(&instance->t_updated);
	instances_del(&instances, instance);
	XFREE(MTYPE_WEFT_ANCHORS, instance);
}

void weft_anchors_start(void (*updated)(struct bgp_dest *dest))
{
	on_updated = updated;
}
