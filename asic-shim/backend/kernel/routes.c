// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Routes. The kernel deletes a route along with its group's last member, so in a class's table
 * each prefix also has a backstop: a throw to class 0, or a black hole. Without it the packets
 * would fall to a shorter prefix.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <netlink/attr.h>

#include "asic-shim/backend/kernel/kernel.h"
#include "asic-shim/backend/shadow/guardian.h"
#include "daemon/system.h"
#include "daemon/text.h"

/* zebra's routes have 20. */
#define GROUP_METRIC 19
#define BACKSTOP_METRIC 20

/* What the routes of one path set say for one class. */
struct entry {
	uint32_t class_id;
	uint32_t backstop;
	uint32_t nexthop_id, creations; /* 0 if there is only the backstop */
};

/* Those that were last written, by the slot of their class. Slot 0 is beside zebra's routes. */
struct routed {
	size_t count;
	struct entry entries[];
};

static struct problem refused;
static struct index failed = { .compare = shadow_compare_routes };

static struct nl_msg *route_message(int command, uint32_t table, const struct weft_prefix *prefix,
				    uint32_t metric, uint8_t type)
{
	bool adding = command == RTM_NEWROUTE;
	struct rtmsg header = {
		.rtm_family = socket_family(&prefix->address),
		.rtm_dst_len = prefix->length,
		.rtm_protocol = KERNEL_ROUTE_PROTOCOL,
		.rtm_scope = adding ? RT_SCOPE_UNIVERSE : RT_SCOPE_NOWHERE,
		.rtm_type = type,
	};
	struct nl_msg *message = netlink_message(command, adding ? NLM_F_CREATE | NLM_F_REPLACE : 0,
						 &header, sizeof(header));

	nla_put(message, RTA_DST, weft_address_size(&prefix->address), prefix->address.words);
	nla_put_u32(message, RTA_TABLE, table);
	nla_put_u32(message, RTA_PRIORITY, metric);
	return message;
}

static void withdraw(uint32_t table, const struct shadow_route *route, uint32_t metric)
{
	netlink_tell(route_message(RTM_DELROUTE, table, &route->key.prefix, metric, RTN_UNSPEC));
}

static bool add(struct shadow_route *route, struct nl_msg *message)
{
	guardian_note_progress();
	if (!netlink_tell(message))
		return true;
	problem_raise(&refused, "the kernel refuses the route to %s: %s",
		      text_of_prefix(&route->key.prefix).text, netlink_reason());
	if (!index_find(&failed, route))
		index_add(&failed, route);
	return false;
}

static struct entry entry_of(const struct shadow_set *set, uint32_t class_id, bool in_view)
{
	struct shadow_outcome outcome = set ? shadow_outcome(set, class_id)
					    : (struct shadow_outcome){ .may_use_default = true };
	const struct kernel_group *ours = outcome.group ? outcome.group->user : NULL;
	bool is_default = outcome.group && outcome.group->class_id == WEFT_DEFAULT_CLASS;
	struct entry entry = { .class_id = class_id };

	entry.backstop = is_default || outcome.may_use_default ? RTN_THROW : RTN_BLACKHOLE;
	if (ours && ours->installed && !(in_view && is_default)) {
		entry.nexthop_id = ours->direct ? ours->members->nexthop->id : ours->id;
		entry.creations = ours->creations;
	}
	return entry;
}

static bool point_at(uint32_t table, struct shadow_route *route, uint32_t nexthop_id)
{
	const struct weft_address *source = &route->route.source;
	struct nl_msg *message;

	if (!nexthop_id)
		return false;
	message = route_message(RTM_NEWROUTE, table, &route->key.prefix, GROUP_METRIC, RTN_UNICAST);
	nla_put_u32(message, RTA_NH_ID, nexthop_id);
	/* A packet has its source before it has a class, and a class's table may refuse a VRF's. */
	if (source->family && table == route->key.table)
		nla_put(message, RTA_PREFSRC, weft_address_size(source), source->words);
	return add(route, message);
}

static void write_default(struct shadow_route *route)
{
	bool installed = point_at(route->key.table, route,
				  entry_of(route->set, WEFT_DEFAULT_CLASS, false).nexthop_id);

	if (route->installed && !installed)
		withdraw(route->key.table, route, GROUP_METRIC);
	route->installed = installed;
}

static bool is_in_view(const struct shadow_route *route, const struct kernel_view *view)
{
	return kernel_view_has_class(view) && view->choice.table == route->key.table;
}

static void write_in_view(struct shadow_route *route, const struct kernel_view *view,
			  bool with_backstop)
{
	struct entry entry = entry_of(route->set, view->choice.class_id, true);
	uint32_t table = kernel_view_table(view);

	if (route->removed)
		withdraw(table, route, BACKSTOP_METRIC);
	else if (with_backstop)
		add(route, route_message(RTM_NEWROUTE, table, &route->key.prefix, BACKSTOP_METRIC,
					 entry.backstop));
	if (!point_at(table, route, entry.nexthop_id))
		withdraw(table, route, GROUP_METRIC);
}

static void write_in_views(struct shadow_route *route)
{
	const struct kernel_view *view;

	index_each (&kernel_views, view)
		if (is_in_view(route, view))
			write_in_view(route, view, true);
}

static size_t slot_of(const struct kernel_view *view)
{
	return kernel_mark_number(view->mark, kernel_marks.class_bits);
}

static struct routed *routed_of(const struct shadow_set *set)
{
	const struct kernel_view *view;
	struct routed *routed;
	size_t count = 1;

	index_each (&kernel_views, view)
		count = MAX(count, slot_of(view) + 1);
	routed = must_calloc(1, sizeof(*routed) + count * sizeof(*routed->entries));
	routed->count = count;
	routed->entries[0] = entry_of(set, WEFT_DEFAULT_CLASS, false);
	index_each (&kernel_views, view)
		if (slot_of(view))
			routed->entries[slot_of(view)] = entry_of(set, view->choice.class_id, true);
	return routed;
}

/* The view is NULL for the routes beside zebra's. Those that have changed are written anyway. */
static void reroute_in(const struct kernel_view *view, const struct shadow_set *set,
		       const struct routed *next)
{
	const struct routed *last = set->routed;
	size_t slot = view ? slot_of(view) : 0;
	struct entry old = last && slot < last->count ? last->entries[slot] : (struct entry){ 0 };
	const struct entry *new = &next->entries[slot];
	struct shadow_route *route;

	if (!memcmp(&old, new, sizeof(old)))
		return;
	LIST_FOREACH (route, &set->routes, set_link) {
		if (index_find(&shadow.changed_routes, route))
			continue;
		if (!view)
			write_default(route);
		else if (is_in_view(route, view))
			write_in_view(route, view,
				      old.class_id != new->class_id ||
					      old.backstop != new->backstop);
	}
}

/* Class 0 comes first, as the others may throw to it. */
static void reroute(struct shadow_set *set)
{
	struct routed *next = routed_of(set);
	const struct kernel_view *view;

	reroute_in(NULL, set, next);
	index_each (&kernel_views, view)
		if (kernel_view_has_class(view))
			reroute_in(view, set, next);
	free(set->routed);
	set->routed = next;
}

void kernel_routes_write(void)
{
	struct shadow_route *route;
	struct shadow_set *set;

	index_each (&shadow.rerouted_sets, set)
		reroute(set);
	index_each (&shadow.changed_routes, route) {
		index_remove(&failed, route);
		write_default(route);
		write_in_views(route);
	}
}

void kernel_routes_retry(void)
{
	struct shadow_route *route;

	problem_clear(&refused);
	index_each (&failed, route)
		shadow_touch_route(route);
}

void kernel_routes_fill(const struct kernel_view *view)
{
	struct shadow_route *route;

	index_each (&shadow.routes, route)
		if (is_in_view(route, view))
			write_in_view(route, view, true);
}

void kernel_routes_empty(const struct kernel_view *view)
{
	const struct shadow_route *route;

	index_each (&shadow.routes, route) {
		if (!is_in_view(route, view))
			continue;
		withdraw(kernel_view_table(view), route, BACKSTOP_METRIC);
		withdraw(kernel_view_table(view), route, GROUP_METRIC);
	}
}

int kernel_default_route_add(uint32_t table, uint32_t family, uint32_t nexthop_id)
{
	struct nl_msg *message = route_message(RTM_NEWROUTE, table,
					       &(struct weft_prefix){ .address.family = family },
					       GROUP_METRIC, RTN_UNICAST);
	int error;

	/* Replacing it at each audit would wake everyone who listens for routes. */
	nlmsg_hdr(message)->nlmsg_flags ^= NLM_F_REPLACE | NLM_F_EXCL;
	nla_put_u32(message, RTA_NH_ID, nexthop_id);
	error = netlink_tell(message);
	return error == -EEXIST ? 0 : error;
}

void kernel_default_route_delete(uint32_t table, uint32_t family)
{
	netlink_tell(route_message(RTM_DELROUTE, table,
				   &(struct weft_prefix){ .address.family = family }, GROUP_METRIC,
				   RTN_UNSPEC));
}

static struct backend_route_key key_of(struct nlmsghdr *object)
{
	const struct rtmsg *header = nlmsg_data(object);
	struct nlattr *destination = nlmsg_find_attr(object, sizeof(*header), RTA_DST);
	struct backend_route_key key = {
		.table = netlink_u32(object, sizeof(*header), RTA_TABLE),
		.prefix.address.family = header->rtm_family == AF_INET ? WEFT_IPV4 : WEFT_IPV6,
		.prefix.length = header->rtm_dst_len,
	};

	if (destination)
		nla_memcpy(key.prefix.address.words, destination, sizeof(key.prefix.address.words));
	return key;
}

struct shadow_route *kernel_route_of(struct nlmsghdr *object)
{
	struct backend_route_key key = key_of(object);
	uint32_t mark = kernel_mark_of_table(key.table);
	const struct kernel_view *view = index_find(&kernel_views, &mark);

	if (mark && !view)
		return NULL;
	if (view)
		key.table = view->choice.table;
	return index_find(&shadow.routes, &key);
}

static struct nl_msg *describe_if_ours(struct nlmsghdr *object)
{
	const struct rtmsg *header = nlmsg_data(object);
	struct backend_route_key key = key_of(object);
	uint32_t ids = netlink_u32(object, sizeof(*header), RTA_NH_ID) & ~SHADOW_MAX_SERIAL;

	if (header->rtm_protocol != KERNEL_ROUTE_PROTOCOL ||
	    (ids != KERNEL_GROUP_IDS && ids != KERNEL_NEXTHOP_IDS &&
	     (key.table < KERNEL_FIRST_TABLE || key.table > KERNEL_LAST_TABLE)))
		return NULL;
	return route_message(RTM_DELROUTE, key.table, &key.prefix,
			     netlink_u32(object, sizeof(*header), RTA_PRIORITY), RTN_UNSPEC);
}

static struct nl_msg *describe_if_stale(struct nlmsghdr *object)
{
	uint32_t mark = kernel_mark_of_table(key_of(object).table);
	const struct shadow_route *route = kernel_route_of(object);

	guardian_note_progress();
	if (kernel_policy_route_exists(mark) || (route && (mark || route->installed)))
		return NULL;
	return describe_if_ours(object);
}

static void delete_routes(struct nl_msg *(*describe)(struct nlmsghdr *object))
{
	struct rtmsg header = { .rtm_family = AF_UNSPEC };

	netlink_purge(netlink_message(RTM_GETROUTE, NLM_F_DUMP, &header, sizeof(header)), describe);
}

void kernel_routes_sweep(void)
{
	delete_routes(describe_if_stale);
}

void kernel_routes_purge(void)
{
	delete_routes(describe_if_ours);
}

static void read_nexthop(struct nlmsghdr *reply, void *context)
{
	struct nlattr *gateway = nlmsg_find_attr(reply, sizeof(struct rtmsg), RTA_GATEWAY);
	struct nlattr *via = nlmsg_find_attr(reply, sizeof(struct rtmsg), RTA_VIA);
	struct weft_nexthop *nexthop = context;

	nexthop->ifindex = netlink_u32(reply, sizeof(struct rtmsg), RTA_OIF);
	if (gateway)
		weft_address_from_bytes(&nexthop->gateway, nla_data(gateway), nla_len(gateway));
	else if (via)
		weft_address_from_bytes(&nexthop->gateway,
					(char *)nla_data(via) + sizeof(struct rtvia),
					nla_len(via) - sizeof(struct rtvia));
}

int kernel_route_get(const struct weft_flow *flow, uint32_t mark, struct weft_nexthop *nexthop)
{
	size_t size = weft_address_size(&flow->destination);
	struct rtmsg header = { .rtm_family = socket_family(&flow->destination),
				.rtm_dst_len = 8 * size,
				.rtm_src_len = 8 * size };
	struct nl_msg *message = netlink_message(RTM_GETROUTE, 0, &header, sizeof(header));

	nla_put(message, RTA_DST, size, flow->destination.words);
	nla_put(message, RTA_SRC, size, flow->source.words);
	nla_put_u32(message, RTA_IIF, flow->ifindex);
	nla_put_u32(message, RTA_MARK, mark);
	nla_put_u8(message, RTA_IP_PROTO, flow->protocol);
	nla_put_u16(message, RTA_SPORT, htons(flow->source_port));
	nla_put_u16(message, RTA_DPORT, htons(flow->dest_port));
	return netlink_ask(message, read_nexthop, nexthop);
}
