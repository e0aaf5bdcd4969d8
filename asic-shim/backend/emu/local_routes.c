// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's routes of type "local", which zebra does not know and which come before its own. */
#include <string.h>
#include <unistd.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/backend/problems.h"
#include "asic-shim/linux/netlink.h"

static struct problem missing;

void emu_local_route_add(struct nlmsghdr *route, void *unused)
{
	const struct rtmsg *header = nlmsg_data(route);
	struct nlattr *destination = nlmsg_find_attr(route, sizeof(*header), RTA_DST);
	uint32_t table = netlink_u32(route, sizeof(*header), RTA_TABLE);
	struct weft_prefix prefix = {
		.address.family = header->rtm_family == AF_INET ? WEFT_IPV4 : WEFT_IPV6,
		.length = header->rtm_dst_len,
	};
	int error;

	if (header->rtm_type != RTN_LOCAL ||
	    (header->rtm_family != AF_INET && header->rtm_family != AF_INET6))
		return;
	if (destination)
		nla_memcpy(prefix.address.words, destination, sizeof(prefix.address.words));
	/* A VRF has its local routes in its own table. */
	error = emu_trie_add(&emu.local_routes, table == RT_TABLE_LOCAL ? RT_TABLE_MAIN : table,
			     &prefix);
	if (error)
		problem_raise(&missing, "the emulator cannot hold every local route: %s",
			      strerror(-error));
}

static int dump(int fd, int family)
{
	struct rtmsg header = { .rtm_family = family, .rtm_type = RTN_LOCAL };

	return netlink_ask_on(fd,
			      netlink_message(RTM_GETROUTE, NLM_F_DUMP, &header, sizeof(header)),
			      emu_local_route_add, NULL);
}

bool emu_local_routes_are_missing(void)
{
	return missing.standing;
}

bool emu_local_routes_read(void)
{
	int on = 1, fd = netlink_socket(NETLINK_ROUTE);
	bool done;

	if (fd < 0)
		return false;
	/* With this, the kernel leaves out the other routes. */
	setsockopt(fd, SOL_NETLINK, NETLINK_GET_STRICT_CHK, &on, sizeof(on));
	problem_clear(&missing);
	emu.local_routes.generation++;
	done = !dump(fd, AF_INET) && !dump(fd, AF_INET6);
	if (done)
		emu_trie_sweep(&emu.local_routes);
	close(fd);
	return done;
}
