// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The one place for what differs between FRR's releases. Weft is written in the words of 10.3,
 * and this gives them their meaning in 10.5 and 10.7. It comes after FRR's headers, with
 * WEFT_IN_BGPD defined in bgpd's module.
 */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#ifdef WEFT_IN_BGPD

#include "lib/northbound.h"

#if WEFT_FRR_RELEASE < 1005

extern struct zclient *zclient;

#else

/* A macro would rename "struct zclient" too. */
extern struct zclient *zclient __asm__("bgp_zclient");

static inline const char *weft_yang_value(const struct yang_data *data)
{
	return data ? data->value : NULL;
}

#define nb_candidate_edit(candidate, node, operation, xpath, previous, data) \
	nb_candidate_edit(candidate, node, operation, xpath, weft_yang_value(data))

/* The new argument is the path that a leaked one came from. */
#define bgp_find_or_add_nexthop(...) bgp_find_or_add_nexthop(__VA_ARGS__, NULL)

#define bgp_path_info_delete bgp_path_info_mark_for_delete

#endif

#if WEFT_FRR_RELEASE < 1007

static inline bool weft_path_has_sid_or_policy(const struct bgp_path_info *path)
{
	return path->attr->srv6_l3vpn || path->attr->srv6_vpn || path->attr->srte_color;
}

static inline void weft_attr_forget_bandwidth(struct attr *attr)
{
	attr->link_bw = 0;
}

/* The copy must be interned or flushed. */
static inline struct attr weft_attr_copy(const struct attr *attr)
{
	return *attr;
}

#else

static inline bool weft_path_has_sid_or_policy(const struct bgp_path_info *path)
{
	return bgp_attr_get_srv6_l3service(path->attr) || bgp_attr_get_srv6_vpn(path->attr) ||
	       (path->extra && path->extra->srte_color);
}

/* bgpd keeps no copy beside the community. */
static inline void weft_attr_forget_bandwidth(struct attr *attr)
{
}

static inline struct attr weft_attr_copy(const struct attr *attr)
{
	struct attr copy;

	bgp_attr_dup_into(&copy, attr);
	return copy;
}

#endif

#else /* in zebra, where <linux/rtnetlink.h> must come before FRR's headers */

#include "zebra/zebra_dplane.h"
#include "zebra/kernel_netlink.h"
#include "zebra/rt.h"
#include "zebra/zebra_router.h"
#include "zebra/zserv.h"

#if WEFT_FRR_RELEASE < 1005

static inline bool weft_kernel_has_groups(void)
{
	return zrouter.supports_nhgs;
}

#else

static inline bool weft_kernel_has_groups(void)
{
	return zrouter.zav.supports_nhgs;
}

#endif

#if WEFT_FRR_RELEASE < 1007

/* What follows the message in the parameters of a callback of netlink_talk(). */
#define WEFT_NETLINK_CONTEXT ns_id_t ns_id, int startup

/* zebra reads a bond's speed only on an event of the bond itself. This is 0 if it is unknown. */
static inline uint32_t weft_bond_speed_mbits(struct interface *ifp)
{
	return kernel_get_speed(ifp, NULL);
}

/* So that zebra's own sweep finds no route to be older. */
static inline void weft_forget_restart_time(struct zserv *client)
{
	client->restart_time = 0;
}

#else

#include "lib/netlink_parser.h"

#define WEFT_NETLINK_CONTEXT ns_id_t ns_id, int startup, void *argument

#define netlink_talk(...) netlink_talk(__VA_ARGS__, NULL, NULL)

/* zebra follows a bond's members by itself. */
static inline uint32_t weft_bond_speed_mbits(struct interface *ifp)
{
	return ifp->speed;
}

/* A new zebra would note the time again when bgpd asks for graceful restart. */
static inline void weft_forget_restart_time(struct zserv *client)
{
	client->restart_time = 0;
	zrouter.gr_stale_cleanup_time_recorded = true;
}

#endif

#endif

#endif
