// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric flow": the back end's own account of what it would do with a packet. */
#include "bgpd-plugin/config/rules.h"
#include "bgpd-plugin/config/tenants.h"
#include "bgpd-plugin/show/show.h"

static void put_route(struct weft_output *out, const Weft__Prefix *message)
{
	struct weft_prefix route;
	struct prefix prefix;

	if (!weft_prefix_read(&route, message))
		return;
	prefix = weft_prefix_to_frr(&route);
	weft_put_format(out, NULL, "route", "%pFX", &prefix);
	weft_say(out, "route %pFX -> ", &prefix);
}

static void put_outcome(struct weft_output *out, const Weft__Trace *trace)
{
	struct weft_output json_only = *out;
	struct weft_nexthop nexthop;

	if (trace->reason[0] || !weft_nexthop_read(&nexthop, trace->nexthop)) {
		weft_put_text(out, NULL, "reason", trace->reason);
		weft_put_bool(out, NULL, "dropped", trace->dropped);
		weft_say(out, "%s (%s)\n", trace->dropped ? "dropped" : "the kernel",
			 trace->reason);
		return;
	}
	json_only.json = true;
	weft_put_nexthop(&json_only, &nexthop);
	weft_put_bool(out, NULL, "sprayed", trace->sprayed);
	weft_say(out, "%s%s\n", trace->sprayed ? "sprayed, next to " : "",
		 weft_port_name(nexthop.ifindex) ?: "a port that has just gone");
}

static void put_tenant(struct weft_output *out, uint32_t table)
{
	const struct weft_tenant *tenant = weft_tenant_of_table(table);

	if (tenant) {
		weft_put_text(out, NULL, "tenant", tenant->name);
		weft_say(out, "tenant %s -> ", tenant->name);
	} else if (table == WEFT_CLOSED_TABLE) {
		weft_put_bool(out, NULL, "closed", true);
		weft_say(out, "to a tenant from outside it -> ");
	}
}

static void put_class(struct weft_output *out, const struct weft_config *config,
		      const Weft__Trace *trace)
{
	uint32_t sequence = trace->rule_id ? weft_rule_choice(trace->rule_id->value) : 0;
	struct weft_color_text name = weft_class_format(config, trace->class_id);
	size_t uplink = trace->class_id - WEFT_CLASS_FIRST_PIN;

	for (size_t i = 0; i < config->colors.class_count; i++) {
		if (config->colors.classes[i].id != sequence)
			continue;
		weft_put_number(out, NULL, "classSequence", sequence);
		weft_say(out, "class %u (%s) -> ", sequence,
			 weft_matches_format(&config->colors.classes[i]));
	}
	if (trace->automatic) {
		weft_put_bool(out, NULL, "auto", true);
		weft_say(out, "auto -> ");
	}
	if (trace->class_id == WEFT_DEFAULT_CLASS)
		return;

	if (uplink < config->statics.uplink_count)
		weft_put_text(out, NULL, "pin", config->statics.uplinks[uplink]);
	else if (trace->class_id >= WEFT_CLASS_FIRST_PARALLEL)
		weft_put_text(out, NULL, "pin", name.text);
	else
		weft_put_text(out, NULL, "color", name.text);
	weft_say(out, "%s%s -> ", trace->class_id < WEFT_CLASS_ANY ? "color " : "", name.text);
}

static void put_placer(struct weft_output *out, const Weft__Trace *trace)
{
	const char *by = trace->placed_by[0] ? trace->placed_by : "hash";
	const char *why = trace->placed_because;

	if (!trace->automatic && !trace->placed_by[0] && !why[0])
		return;
	weft_put_text(out, NULL, "placedBy", by);
	weft_put_text(out, NULL, "placedBecause", why[0] ? why : NULL);
	weft_put_bool(out, NULL, "newFlow", trace->is_new);
	weft_say(out, "%s by the %s%s%s\n",
		 trace->is_new ? "A new flow: it would be placed" : "Placed", by,
		 why[0] ? ": " : "", why);
}

int weft_draw_flow(struct weft_view *view)
{
	const struct weft_config *config = weft_config_of(view->bgp);
	const Weft__Trace *trace = view->reply->trace;
	struct weft_output *out = &view->out;

	if (!trace)
		return weft_show_refuse(out, view->reply->shim ? "weft-shim cannot trace that"
							       : weft_view_no_shim_reason(view));

	weft_put_number(out, NULL, "table", trace->table);
	weft_put_number(out, NULL, "class", trace->class_id);
	if (weft_port_name(trace->member)) {
		weft_put_text(out, NULL, "member", weft_port_name(trace->member));
		weft_say(out, "in %s -> ", weft_port_name(trace->member));
	}
	put_tenant(out, trace->table);
	put_class(out, config, trace);
	put_route(out, trace->route);
	if (trace->action == WEFT__ACTION__ACTION_PATH_SET) {
		weft_put_number(out, NULL, "pathSet", trace->path_set);
		if (trace->bucket != UINT32_MAX)
			weft_put_number(out, NULL, "bucket", trace->bucket);
		weft_say(out, "path set %u -> ", trace->path_set);
		if (trace->group_class_id != trace->class_id && !trace->dropped) {
			struct weft_color_text fallback =
				weft_class_format(config, trace->group_class_id);

			weft_put_text(out, NULL, "fallback", fallback.text);
			weft_say(out, "fallback %s -> ", fallback.text);
		}
		if (!trace->dropped && trace->bucket != UINT32_MAX)
			weft_say(out, "bucket %u -> ", trace->bucket);
	}
	put_outcome(out, trace);
	put_placer(out, trace);
	return CMD_SUCCESS;
}
