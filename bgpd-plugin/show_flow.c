// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric flow": the back end's own account of what it would do with a packet. */
#include "bgpd-plugin/show.h"

static void put_route(struct weft_output *out, const Weft__Prefix *message)
{
	struct weft_prefix route;
	struct prefix prefix = { 0 };

	if (!weft_prefix_read(&route, message))
		return;
	prefix.family = route.address.family == WEFT_IPV4 ? AF_INET : AF_INET6;
	prefix.prefixlen = route.length;
	memcpy(&prefix.u.prefix, route.address.words, weft_address_size(&route.address));
	weft_put_format(out, NULL, "route", "%pFX", &prefix);
	weft_say(out, "route %pFX -> ", &prefix);
}

static void put_outcome(struct weft_output *out, const Weft__Trace *trace)
{
	struct weft_output json_only = *out;
	struct weft_nexthop nexthop;

	if (trace->reason[0] || !weft_nexthop_read(&nexthop, trace->nexthop)) {
		weft_put_text(out, NULL, "reason", trace->reason);
		weft_say(out, "%s (%s)\n",
			 trace->action == WEFT__ACTION__ACTION_DROP ? "dropped" : "the kernel",
			 trace->reason);
		return;
	}
	json_only.json = true;
	weft_put_nexthop(&json_only, &nexthop);
	weft_say(out, "%s\n", weft_port_name(nexthop.ifindex) ?: "a port that has just gone");
}

int weft_draw_flow(struct weft_view *view)
{
	const Weft__Trace *trace = view->reply->trace;
	struct weft_output *out = &view->out;

	if (!trace)
		return weft_show_refuse(out, view->reply->shim ? "weft-shim cannot trace that"
							       : weft_view_shim_obstacle(view));

	weft_put_number(out, NULL, "table", trace->table);
	weft_put_number(out, NULL, "class", trace->class_id);
	put_route(out, trace->route);
	if (trace->action == WEFT__ACTION__ACTION_PATH_SET) {
		weft_put_number(out, NULL, "pathSet", trace->path_set);
		weft_put_number(out, NULL, "bucket", trace->bucket);
		weft_say(out, "path set %u -> bucket %u -> ", trace->path_set, trace->bucket);
	}
	put_outcome(out, trace);
	return CMD_SUCCESS;
}
