// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * "show fabric". Most views need the shim's counters, and bgpd must not block for them. So a
 * command sends a query and leaves its terminal waiting, and the view is drawn when the reply
 * comes, or without one if it does not.
 */
#ifndef WEFT_SHOW_H
#define WEFT_SHOW_H

#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/show/output.h"
#include "bgpd-plugin/state/links.h"

/* Leaves out the stand-ins that bgpd makes for incoming connections. */
#define for_each_neighbor(neighbor, bgp)                                                     \
	for (struct listnode *node = listhead((bgp)->peer); node; node = listnextnode(node)) \
		if ((neighbor) = listgetdata(node),                                          \
		    CHECK_FLAG((neighbor)->flags, PEER_FLAG_CONFIG_NODE))

struct weft_view {
	struct weft_output out;
	struct bgp *bgp;
	/* Never NULL, but zebra's or the shim's part is if that daemon did not answer. */
	const Weft__Reply *reply;

	struct prefix prefix;
	bool exact;
	bool audited;	   /* a check that compares the tables too */
	bool only_changes; /* of the events */
	uint64_t since_ms;
	/* weft_sets_writes() when the query left. */
	uint64_t writes_before;

	/* For a view of every path set: this page's, some of which may have gone. */
	uint32_t *set_ids;
	size_t set_count;
	bool lacks_counters; /* the view sets it, and the shim is then asked no more */
};

/* Returns a CMD_ status. */
typedef int weft_view_draw(struct weft_view *view);

/* Without a query, the view is drawn at once. arguments, if not NULL, gives the view's prefix. */
int weft_show(struct vty *vty, const char *vrf, bool json, weft_view_draw *draw, Weft__Query *query,
	      const struct weft_view *arguments);

/* Draws the instance's path sets a few at a time, so that neither bgpd nor the shim is held up. */
int weft_show_sets(struct vty *vty, const char *vrf, bool json, weft_view_draw *draw);

/* Returns the instance, or says on the terminal that there is none and returns NULL. */
struct bgp *weft_show_instance(struct vty *vty, const char *vrf, bool json);

/* vtysh takes a mere CMD_WARNING for success. */
#define WEFT_SHOW_FAILED CMD_WARNING_CONFIG_FAILED

/* These print an error and return that. The first is for a view, which has its output. */
int weft_show_refuse(struct weft_output *out, const char *reason);
int weft_show_refuse_command(struct vty *vty, bool json, const char *reason);

/* Why the reply has nothing from the shim. */
const char *weft_view_no_shim_reason(const struct weft_view *view);

void weft_show_answer(const Weft__Reply *reply);
void weft_show_stop(void);

/* cli.c */
void weft_show_init(void);

weft_view_draw weft_draw_summary, weft_draw_neighbors, weft_draw_route, weft_draw_groups,
	weft_draw_flow, weft_draw_check, weft_draw_links, weft_draw_events, weft_draw_captures,
	weft_draw_pins, weft_draw_tenants, weft_draw_colors, weft_draw_placements, weft_draw_drain;

/* What a class stands for: "default", "any", a colour, or a pin. */
struct weft_color_text weft_class_format(const struct weft_config *config, uint32_t class_id);

/* What is wrong between us and a neighbour, in words, or NULL. Valid until the next call. */
const char *weft_mismatch_format(const struct peer *peer);

/* Returns "draining" or "quiet", or NULL if the session is not drained. */
const char *weft_drain_format(const struct peer *peer);

/* links.c. Whether the port is lossy or flapping, and yet in use because of the floor. */
bool weft_link_is_kept(const struct interface *ifp);

/* route.c. The id of the path set that a view of this prefix needs, or 0. */
uint32_t weft_view_set_id(const struct weft_view *view);

/* groups.c. Each may be given NULL, and returns NULL if the shim has no such thing. */
const Weft__SetState *weft_reply_set(const Weft__Reply *reply, uint32_t id);
const Weft__GroupState *weft_reply_group(const Weft__SetState *set, uint32_t class_id);
const Weft__MemberState *weft_reply_member(const Weft__GroupState *group,
					   const struct weft_nexthop *nexthop);
void weft_put_shares(struct weft_output *out, const Weft__GroupState *group,
		     const struct weft_nexthop *nexthop);

#endif
