// SPDX-License-Identifier: GPL-2.0-or-later
#include <net/if_arp.h>
#include <string.h>
#include <linux/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include "asic-shim/linux/fdb.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/monitor.h"
#include "asic-shim/linux/neighbors.h"
#include "asic-shim/linux/netlink.h"
#include "daemon/system.h"

#define EVENT_BUFFER_BYTES (4 << 20)

static struct nl_sock *events, *requests;
static struct event *readable;
static bool events_lost;

static bool is_enslaved(struct nlattr **attributes)
{
	struct nlattr *kind = netlink_inside(attributes[IFLA_LINKINFO], IFLA_INFO_SLAVE_KIND);

	return attributes[IFLA_MASTER] && !(kind && !nla_strcmp(kind, "vrf"));
}

/* Hardware has no kind, but for a switch chip's ports. */
static bool is_stacked(struct nlattr **attributes)
{
	struct nlattr *kind = netlink_inside(attributes[IFLA_LINKINFO], IFLA_INFO_KIND);

	return kind && nla_strcmp(kind, "veth") && nla_strcmp(kind, "dsa") &&
	       nla_strcmp(kind, "tun");
}

static void read_stacking(struct link *link, struct nlattr **attributes)
{
	struct nlattr *kind = netlink_inside(attributes[IFLA_LINKINFO], IFLA_INFO_KIND);
	struct nlattr *data = netlink_inside(attributes[IFLA_LINKINFO], IFLA_INFO_DATA);
	bool is_vlan = kind && !nla_strcmp(kind, "vlan");

	link->bridge = kind && !nla_strcmp(kind, "bridge");
	if (is_vlan && netlink_inside(data, IFLA_VLAN_ID))
		link->vlan = nla_get_u16(netlink_inside(data, IFLA_VLAN_ID));
	if ((is_vlan || (kind && !nla_strcmp(kind, "macvlan"))) && attributes[IFLA_LINK] &&
	    !attributes[IFLA_LINK_NETNSID])
		link->parent = nla_get_u32(attributes[IFLA_LINK]);
}

static const uint8_t *mac_in(const struct nlattr *attribute)
{
	return attribute && nla_len(attribute) == ETH_ALEN ? nla_data(attribute) : NULL;
}

static void read_link(struct nlmsghdr *header)
{
	const unsigned int up = IFF_UP | IFF_RUNNING | IFF_LOWER_UP;
	const struct ifinfomsg *info = nlmsg_data(header);
	struct nlattr *attributes[IFLA_MAX + 1];
	struct link link = { 0 };
	const uint8_t *mac;

	/* A bridge tells of its ports in messages of the same type, under its own family. */
	if (nlmsg_parse(header, sizeof(*info), attributes, IFLA_MAX, NULL) ||
	    info->ifi_family != AF_UNSPEC)
		return;
	if (header->nlmsg_type == RTM_DELLINK) {
		links_remove(info->ifi_index);
		return;
	}
	if (!attributes[IFLA_IFNAME] || !attributes[IFLA_MTU])
		return;

	mac = mac_in(attributes[IFLA_ADDRESS]);
	if (mac)
		memcpy(link.mac, mac, ETH_ALEN);
	nla_strlcpy(link.name, attributes[IFLA_IFNAME], sizeof(link.name));
	link.ifindex = info->ifi_index;
	link.mtu = nla_get_u32(attributes[IFLA_MTU]);
	link.ethernet = mac && info->ifi_type == ARPHRD_ETHER;
	link.physical = attributes[IFLA_PERM_ADDRESS];
	link.enslaved = is_enslaved(attributes);
	link.stacked = is_stacked(attributes);
	read_stacking(&link, attributes);
	link.lazy = !attributes[IFLA_LINK] || nla_get_u32(attributes[IFLA_LINK]) == link.ifindex;
	if (attributes[IFLA_CARRIER_CHANGES])
		link.carrier_changes = nla_get_u32(attributes[IFLA_CARRIER_CHANGES]);
	link.up = (info->ifi_flags & up) == up;
	links_update(&link);
}

/* A permanent entry is an address of the switch itself. */
static void read_fdb_entry(struct nlmsghdr *header, struct nlattr **attributes)
{
	const struct ndmsg *info = nlmsg_data(header);
	const uint8_t *mac = mac_in(attributes[NDA_LLADDR]);
	bool gone = header->nlmsg_type == RTM_DELNEIGH || info->ndm_state & NUD_PERMANENT;
	struct fdb_key key = { 0 };

	if (!mac || !attributes[NDA_MASTER])
		return;
	key.bridge = nla_get_u32(attributes[NDA_MASTER]);
	key.vlan = attributes[NDA_VLAN] ? nla_get_u16(attributes[NDA_VLAN]) : 0;
	memcpy(key.mac, mac, ETH_ALEN);
	fdb_update(&key, gone ? 0 : info->ndm_ifindex);
}

static void read_neighbor(struct nlmsghdr *header)
{
	const struct ndmsg *info = nlmsg_data(header);
	struct nlattr *attributes[NDA_MAX + 1];
	struct weft_nexthop address;

	if (nlmsg_parse(header, sizeof(*info), attributes, NDA_MAX, NULL))
		return;
	if (info->ndm_family == AF_BRIDGE)
		read_fdb_entry(header, attributes);
	if ((info->ndm_family != AF_INET && info->ndm_family != AF_INET6) ||
	    (info->ndm_flags & NTF_PROXY) || !attributes[NDA_DST] ||
	    !weft_address_from_bytes(&address.gateway, nla_data(attributes[NDA_DST]),
				     nla_len(attributes[NDA_DST])))
		return;
	address.ifindex = info->ndm_ifindex;
	neighbors_update(&address, header->nlmsg_type == RTM_DELNEIGH ? NUD_NONE : info->ndm_state,
			 mac_in(attributes[NDA_LLADDR]));
}

static int on_message(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);

	if (header->nlmsg_type == RTM_NEWLINK || header->nlmsg_type == RTM_DELLINK)
		read_link(header);
	else if (header->nlmsg_type == RTM_NEWNEIGH || header->nlmsg_type == RTM_DELNEIGH)
		read_neighbor(header);
	return NL_OK;
}

static struct nl_sock *open_socket(void)
{
	struct nl_sock *socket = must_have(nl_socket_alloc());

	nl_socket_disable_seq_check(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, on_message, NULL);
	if (!nl_connect(socket, NETLINK_ROUTE))
		return socket;
	nl_socket_free(socket);
	return NULL;
}

/* Each dump has its own socket, so that one that fails half way cannot confuse the next. */
static bool dump(int type, uint8_t family)
{
	/* Either kind of header begins with the family. */
	struct ifinfomsg request = { .ifi_family = family };
	size_t size = type == RTM_GETLINK ? sizeof(struct ifinfomsg) : sizeof(struct ndmsg);
	struct nl_sock *socket = open_socket();
	bool done = socket && nl_send_simple(socket, type, NLM_F_DUMP, &request, size) >= 0 &&
		    nl_recvmsgs_default(socket) >= 0;

	nl_socket_free(socket);
	return done;
}

static bool read_everything(void)
{
	links_mark_stale();
	if (!dump(RTM_GETLINK, AF_UNSPEC))
		return false;
	links_sweep();
	fdb_mark_stale();
	if (!dump(RTM_GETNEIGH, AF_BRIDGE))
		return false;
	fdb_sweep();
	neighbors_mark_stale();
	if (!dump(RTM_GETNEIGH, AF_UNSPEC))
		return false;
	neighbors_sweep();
	return true;
}

void monitor_catch_up(void)
{
	struct nl_cb *callbacks = nl_socket_get_cb(events);
	int result;

	/* libnl gives NLE_NOMEM for an overrun. What is still queued then is older than a dump. */
	do {
		result = nl_recvmsgs_report(events, callbacks);
		events_lost |= result < 0 && result != -NLE_AGAIN;
	} while (result > 0 || result == -NLE_NOMEM);
	nl_cb_put(callbacks);

	if (events_lost)
		events_lost = !read_everything();
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	monitor_catch_up();
	if (neighbors_refresh_is_due())
		monitor_refresh_neighbors();
}

static void change_neighbor(const struct weft_nexthop *address, int how, uint16_t state,
			    uint8_t flags)
{
	struct nl_msg *message = must_have(nlmsg_alloc_simple(RTM_NEWNEIGH, how));
	struct ndmsg request = {
		.ndm_family = address->gateway.family == WEFT_IPV4 ? AF_INET : AF_INET6,
		.ndm_ifindex = address->ifindex,
		.ndm_state = state,
		.ndm_flags = flags,
	};

	/* A failure needs no handling: the next refresh tries again. */
	if (!nlmsg_append(message, &request, sizeof(request), NLMSG_ALIGNTO) &&
	    !nla_put(message, NDA_DST, weft_address_size(&address->gateway),
		     address->gateway.words) &&
	    nl_send_auto(requests, message) >= 0)
		nl_wait_for_ack(requests);
	nlmsg_free(message);
}

void monitor_resolve_neighbor(const struct weft_nexthop *address)
{
	change_neighbor(address, NLM_F_CREATE, NUD_NONE, NTF_USE);
}

void monitor_confirm_neighbor(const struct weft_nexthop *address)
{
	change_neighbor(address, 0, NUD_PROBE, 0);
}

void monitor_refresh_neighbors(void)
{
	monitor_catch_up();
	neighbors_refresh(monitor_resolve_neighbor);
}

bool monitor_open(struct event_base *base)
{
	int bytes = EVENT_BUFFER_BYTES;

	events = open_socket();
	requests = open_socket();
	if (!events || !requests || nl_socket_set_nonblocking(events) ||
	    nl_socket_add_memberships(events, RTNLGRP_LINK, RTNLGRP_NEIGH, 0)) {
		log_line("cannot open a netlink socket");
		return false;
	}
	/* If this is refused, an overrun only comes sooner. */
	setsockopt(nl_socket_get_fd(events), SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes));

	readable = must_have(
		event_new(base, nl_socket_get_fd(events), EV_READ | EV_PERSIST, on_readable, NULL));
	event_add(readable, NULL);
	events_lost = !read_everything();
	return true;
}

void monitor_close(void)
{
	if (readable)
		event_free(readable);
	nl_socket_free(events);
	nl_socket_free(requests);
}
