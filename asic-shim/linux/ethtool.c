// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>

#include "asic-shim/linux/ethtool.h"
#include "asic-shim/linux/netlink.h"
#include "daemon/system.h"

/* Linux has no standard counter of pause time. This is the name in mlx4, mlx5 and mlxsw. */
#define PAUSE_TIME "rx_*pause_duration*"
/* The kernel writes all the counters that there are by then, however many we ask for. */
#define MAX_COUNTERS 65536

static bool ask_driver(int fd, uint32_t ifindex, void *command)
{
	struct ifreq request = { .ifr_data = command };

	return if_indextoname(ifindex, request.ifr_name) && !ioctl(fd, SIOCETHTOOL, &request);
}

static bool is_pause_time(const struct ethtool_gstrings *names, size_t index)
{
	char name[ETH_GSTRING_LEN + 1] = { 0 };

	memcpy(name, names->data + index * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
	return !fnmatch(PAUSE_TIME, name, 0);
}

/* The priorities are added up, as a fabric seldom has more than one that is paused. */
bool ethtool_paused_us(uint32_t ifindex, uint64_t *paused_us)
{
	static struct ethtool_gstrings *names;
	static struct ethtool_stats *values;
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool found = false;

	names = names ?: must_calloc(MAX_COUNTERS + 1, ETH_GSTRING_LEN);
	values = values ?: must_calloc(MAX_COUNTERS + 1, sizeof(*values->data));
	*names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	*values = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS };
	if (ask_driver(fd, ifindex, names))
		for (size_t i = 0; i < names->len; i++)
			found |= is_pause_time(names, i);
	found = found && ask_driver(fd, ifindex, values) && values->n_stats == names->len;

	*paused_us = 0;
	for (size_t i = 0; found && i < names->len; i++)
		*paused_us += is_pause_time(names, i) ? values->data[i] : 0;
	close(fd);
	return found;
}

static void take_family(struct nlmsghdr *reply, void *family)
{
	nla_memcpy(family, nlmsg_find_attr(reply, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID),
		   sizeof(uint16_t));
}

/* The first number is the total, and those of the lanes follow. */
static void take_blocks(struct nlmsghdr *reply, void *blocks)
{
	nla_memcpy(blocks,
		   netlink_inside(nlmsg_find_attr(reply, GENL_HDRLEN, ETHTOOL_A_FEC_STATS),
				  ETHTOOL_A_FEC_STAT_UNCORR),
		   sizeof(uint64_t));
}

bool ethtool_uncorrected_blocks(uint32_t ifindex, uint64_t *blocks)
{
	struct genlmsghdr header = { .cmd = CTRL_CMD_GETFAMILY };
	struct nl_msg *message = netlink_message(GENL_ID_CTRL, 0, &header, sizeof(header));
	int fd = netlink_socket(NETLINK_GENERIC);
	uint16_t family = 0;
	struct nlattr *nest;

	nla_put_string(message, CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME);
	netlink_ask_on(fd, message, take_family, &family);

	*blocks = UINT64_MAX;
	if (family) {
		header = (struct genlmsghdr){ ETHTOOL_MSG_FEC_GET, ETHTOOL_GENL_VERSION, 0 };
		message = netlink_message(family, 0, &header, sizeof(header));
		nest = nla_nest_start(message, ETHTOOL_A_FEC_HEADER | NLA_F_NESTED);
		nla_put_u32(message, ETHTOOL_A_HEADER_DEV_INDEX, ifindex);
		nla_put_u32(message, ETHTOOL_A_HEADER_FLAGS,
			    ETHTOOL_FLAG_STATS | ETHTOOL_FLAG_COMPACT_BITSETS);
		nla_nest_end(message, nest);
		netlink_ask_on(fd, message, take_blocks, blocks);
	}
	close(fd);
	return *blocks != UINT64_MAX;
}
