// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include <linux/rtnetlink.h>

#include "zebra/zebra_dplane.h"
#include "zebra/kernel_netlink.h"
#include "zebra/zebra_router.h"

#include "frr/compat.h"
#include "zebra-dplane/kernel_dump.h"

/* The kernel sends no more than this at once. */
#define BUFFER_BYTES 32768

static struct {
	const struct weft_dump_events *events;
	int fd;
	uint64_t key; /* of the table that is being read, or 0 for the nexthops */
	struct event *t_read;
} dump = { .fd = -1 };

static void read_some(struct event *event);

void weft_dump_stop(void)
{
	event_cancel(&dump.t_read);
	if (dump.fd >= 0)
		close(dump.fd);
	dump.fd = -1;
}

static void end(bool complete)
{
	weft_dump_stop();
	dump.events->ended(complete);
}

static void ask(struct nlmsghdr *request)
{
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (send(dump.fd, request, request->nlmsg_len, 0) < 0)
		end(false);
	else
		event_add_read(zrouter.master, read_some, NULL, dump.fd, &dump.t_read);
}

static uint64_t key_after(uint64_t last)
{
	struct zebra_router_table *table;
	uint64_t next = UINT64_MAX;

	RB_FOREACH (table, zebra_router_table_head, &zrouter.tables) {
		uint64_t key = (uint64_t)afi2family(table->afi) << 32 | table->tableid;

		if (table->safi == SAFI_UNICAST && table->tableid && key > last)
			next = MIN(next, key);
	}
	return next;
}

/* One table at a time, as the shim's tables may hold many times as many routes as zebra's. */
static void ask_for_next_table(void)
{
	struct {
		struct nlmsghdr header;
		struct rtmsg body;
		struct rtattr attribute;
		uint32_t table;
	} request = {
		.header = { .nlmsg_len = sizeof(request), .nlmsg_type = RTM_GETROUTE },
		.body.rtm_protocol = RTPROT_BGP,
		.attribute = { RTA_LENGTH(sizeof(request.table)), RTA_TABLE },
	};

	dump.key = key_after(dump.key);
	request.body.rtm_family = dump.key >> 32;
	request.table = dump.key;
	if (dump.key == UINT64_MAX)
		end(true);
	else
		ask(&request.header);
}

static void take_nexthop(struct nlmsghdr *header)
{
	struct rtattr *attributes[NHA_MAX + 1];
	struct nhmsg *fixed = NLMSG_DATA(header);

	netlink_parse_rtattr(attributes, NHA_MAX, (struct rtattr *)(fixed + 1),
			     NLMSG_PAYLOAD(header, sizeof(*fixed)));
	if (attributes[NHA_ID] && attributes[NHA_GROUP])
		dump.events->group(*(uint32_t *)RTA_DATA(attributes[NHA_ID]),
				   RTA_DATA(attributes[NHA_GROUP]),
				   RTA_PAYLOAD(attributes[NHA_GROUP]) / sizeof(struct nexthop_grp));
}

static void take_route(struct nlmsghdr *header)
{
	struct rtattr *attributes[RTA_MAX + 1];
	struct rtmsg *fixed = NLMSG_DATA(header);

	if (fixed->rtm_protocol != RTPROT_BGP || (fixed->rtm_flags & RTM_F_CLONED))
		return;
	netlink_parse_rtattr(attributes, RTA_MAX, RTM_RTA(fixed), RTM_PAYLOAD(header));
	if (attributes[RTA_NH_ID])
		dump.events->route(*(uint32_t *)RTA_DATA(attributes[RTA_NH_ID]));
}

static void read_some(struct event *event)
{
	static _Alignas(struct nlmsghdr) char buffer[BUFFER_BYTES];
	ssize_t size = dump.events->is_wanted() ? recv(dump.fd, buffer, sizeof(buffer), 0) : -1;

	if (size < 0) {
		end(false);
		return;
	}
	for (struct nlmsghdr *header = (struct nlmsghdr *)buffer; NLMSG_OK(header, size);
	     header = NLMSG_NEXT(header, size)) {
		if (header->nlmsg_type == RTM_NEWNEXTHOP) {
			take_nexthop(header);
		} else if (header->nlmsg_type == RTM_NEWROUTE) {
			take_route(header);
		} else {
			if (header->nlmsg_type == NLMSG_DONE)
				ask_for_next_table();
			else
				end(false);
			return;
		}
	}
	event_add_read(zrouter.master, read_some, NULL, dump.fd, &dump.t_read);
}

void weft_dump_start(const struct weft_dump_events *events)
{
	struct {
		struct nlmsghdr header;
		struct nhmsg body;
	} request = { .header = { .nlmsg_len = sizeof(request), .nlmsg_type = RTM_GETNEXTHOP } };
	int on = 1;

	dump.events = events;
	dump.key = 0;
	dump.fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);
	/* Without this the kernel ignores the filters. It is older than nexthop objects. */
	setsockopt(dump.fd, SOL_NETLINK, NETLINK_GET_STRICT_CHK, &on, sizeof(on));
	ask(&request.header);
}
