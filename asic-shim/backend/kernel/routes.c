// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Routes. The kernel deletes a route along with its group's last member, so in a class's table
 * each prefix also has a backstop: a throw to class 0, or a black hole. Without it the packets
 * would fall to a shorter prefix.
 */
#include <errno.h>
#include <netlink/attr.h>

#include "asic-shim/backend/kernel/kernel.h"
#include "asic-shim/backend/shadow/guardian.h"
#include "core/flow.h"
#include "daemon/text.h"

/* zebra's routes have 20. */
#define GROUP_METRIC 19
#define BACKSTOP_METRIC 20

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

static bool point_at(uint32_t table, struct shadow_route *route, const struct backend_group *group)
{
	const struct kernel_group *ours = group ? group->user : NULL;
	const struct weft_address *source = &route->route.source;
	struct nl_msg *message;

	if (!ours || !ours->installed)
		return false;
	message = route_message(RTM_NEWROUTE, table, &route->key.prefix, GROUP_METRIC, RTN_UNICAST);
	nla_put_u32(message, RTA_NH_ID, kernel_group_id(group));
	/* A packet has its source before it has a class, and a class's table may refuse a VRF's. */
	if (source->family && table == route->key.table)
		nla_put(message, RTA_PREFSRC, weft_address_size(source), source->words);
	return add(route, message);
}

static struct shadow_outcome fate_of(const struct shadow_route *route, uint32_t class_id)
{
	return route->set ? shadow_outcome(route->set, class_id)
			  : (struct shadow_outcome){ .may_use_default = true };
}

static void write_default(struct shadow_route *route)
{
	bool installed =
		point_at(route->key.table, route, fate_of(route, WEFT_DEFAULT_CLASS).group);

	if (route->installed && !installed)
		withdraw(route->key.table, route, GROUP_METRIC);
	route->installed = installed;
}

static bool is_in_view(const struct shadow_route *route, const struct kernel_view *view)
{
	return kernel_view_has_class(view) && view->choice.table == route->key.table;
}

static void write_in_view(struct shadow_route *route, const struct kernel_view *view)
{
	struct shadow_outcome outcome = fate_of(route, view->choice.class_id);
	bool is_default = outcome.group && outcome.group->class_id == WEFT_DEFAULT_CLASS;
	uint32_t table = kernel_view_table(view);

	if (route->removed)
		withdraw(table, route, BACKSTOP_METRIC);
	else
		add(route, route_message(RTM_NEWROUTE, table, &route->key.prefix, BACKSTOP_METRIC,
					 is_default || outcome.may_use_default ? RTN_THROW
									       : RTN_BLACKHOLE));
	if (is_default || !point_at(table, route, outcome.group))
		withdraw(table, route, GROUP_METRIC);
}

static void write_in_views(struct shadow_route *route)
{
	const struct kernel_view *view;

	index_each (&kernel_views, view)
		if (is_in_view(route, view))
			write_in_view(route, view);
}

static uint64_t digest_outcome(uint64_t digest, const struct shadow_set *set, uint32_t class_id)
{
	struct shadow_outcome outcome = shadow_outcome(set, class_id);
	const struct kernel_group *ours = outcome.group ? outcome.group->user : NULL;

	digest = weft_hash_step(digest, (uint64_t)class_id << 1 | outcome.may_use_default);
	if (!ours)
		return weft_hash_step(digest, 0);
	digest = weft_hash_step(digest, (uint64_t)outcome.group->serial << 1 | ours->installed);
	return weft_hash_step(digest, (uint64_t)ours->id << 32 | ours->creations);
}

/* A class that no packet can get has no routes, so its coming and going rewrites none. */
static void reroute(struct shadow_set *set)
{
	uint64_t digest = digest_outcome(1, set, WEFT_DEFAULT_CLASS);
	const struct kernel_view *view;
	struct shadow_route *route;

	index_each (&kernel_views, view)
		digest = digest_outcome(digest, set, view->choice.class_id);
	if (digest != set->routed_digest)
		LIST_FOREACH (route, &set->routes, set_link)
			shadow_touch_route(route);
	set->routed_digest = digest;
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
			write_in_view(route, view);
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
	    (ids != KERNEL_GROUP_IDS &&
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
