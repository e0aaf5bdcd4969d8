// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows the kernel's forwarding sysctls and local routes, which the pipeline obeys. */
#include <errno.h>
#include <net/if.h>
#include <unistd.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/linux/netlink.h"
#include "daemon/timer.h"

static void read_events(void);

static struct timer readable = { .run = read_events };
static int fd = -1;
static bool sysctls_changed;
/* A loss takes a new dump: two local routes may share a prefix, and a link's go with no event. */
static bool may_have_lost_routes;

/* Every route of BGP's would otherwise wake us. */
static int pass_only_local_routes(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(struct nlmsghdr, nlmsg_type)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htons(RTM_NEWROUTE), 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htons(RTM_DELROUTE), 0, 3),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, NLMSG_HDRLEN + offsetof(struct rtmsg, rtm_type)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, RTN_LOCAL, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
}

int emu_watch_open(void)
{
	static const int groups[] = { RTNLGRP_LINK, RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE,
				      RTNLGRP_IPV4_NETCONF, RTNLGRP_IPV6_NETCONF };
	struct sockaddr_nl address = { .nl_family = AF_NETLINK };

	fd = netlink_socket(NETLINK_ROUTE);
	if (fd < 0)
		return fd;
	if (pass_only_local_routes() || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return -errno;
	for (size_t i = 0; i < sizeof(groups) / sizeof(*groups); i++)
		if (setsockopt(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &groups[i], sizeof(int)))
			return -errno;
	may_have_lost_routes = !emu_local_routes_read();
	return 0;
}

void emu_watch_close(void)
{
	if (fd >= 0)
		close(fd);
	fd = -1;
}

static void read_event(struct nlmsghdr *event, void *unused)
{
	const struct ifinfomsg *link = nlmsg_data(event);

	if (event->nlmsg_type == RTM_NEWROUTE)
		emu_local_route_add(event, NULL);
	sysctls_changed |= event->nlmsg_type == RTM_NEWNETCONF;
	may_have_lost_routes |= event->nlmsg_type == RTM_DELROUTE ||
				event->nlmsg_type == RTM_DELLINK ||
				(event->nlmsg_type == RTM_NEWLINK && !(link->ifi_flags & IFF_UP));
}

static void read_events(void)
{
	socklen_t size = sizeof(int);
	int overrun = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &overrun, &size);
	may_have_lost_routes |= overrun != 0;
	sysctls_changed = false;
	netlink_drain(fd, read_event, NULL);
	if (sysctls_changed)
		emu_sysctls_read();
}

/* The event loop does not exist yet when the back end is opened. */
void emu_watch_start(void)
{
	timer_when_readable(&readable, fd);
}

/* Some of the sysctls change with no event. */
void emu_watch_maintain(void)
{
	emu_sysctls_read_some();
	if (may_have_lost_routes || emu_local_routes_are_missing())
		may_have_lost_routes = !emu_local_routes_read();
}
