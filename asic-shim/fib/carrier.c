// SPDX-License-Identifier: GPL-2.0-or-later
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "asic-shim/fib/carrier.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/linux/carrier_count.h"
#include "asic-shim/linux/links.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define POLL_NS (2 * NS_PER_MS)
#define IDLE_POLL_NS (20 * NS_PER_MS)
#define IDLE_NS_PER_PORT NS_PER_MS

static void poll_ports(void);

static struct timer timer = { .run = poll_ports };
static size_t holds, asked;
static unsigned int rest;
static uint64_t told_ns;
static int ioctl_fd = -1;

static bool has_lost_carrier(const struct link *link)
{
	struct ethtool_value carrier = { .cmd = ETHTOOL_GLINK };
	struct ifreq request = { .ifr_data = (void *)&carrier };
	uint32_t changes;

	if (!ports_find(link->ifindex))
		return false;
	if (carrier_count_read(link, &changes)) {
		asked++;
		return (changes - link->carrier_changes) % 2;
	}
	if (!link->lazy)
		return false;
	asked++;
	memcpy(request.ifr_name, link->name, sizeof(request.ifr_name));
	return !ioctl(ioctl_fd, SIOCETHTOOL, &request) && !carrier.data;
}

static void set_pace(void)
{
	bool idle = rest && monotonic_ns() < told_ns + NS_PER_S;
	uint64_t period_ns = idle ? MAX(rest * asked * IDLE_NS_PER_PORT, IDLE_POLL_NS) : POLL_NS;

	timer_repeat(&timer, holds && asked ? period_ns : 0);
}

void carrier_rest(unsigned int degree)
{
	told_ns = monotonic_ns();
	rest = degree;
	if (asked)
		set_pace();
}

static void poll_ports(void)
{
	if (ioctl_fd < 0)
		ioctl_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	asked = 0;
	links_poll(has_lost_carrier);
	set_pace();
}

void carrier_follow_ports(void)
{
	carrier_count_prune();
	timer_repeat(&timer, holds ? POLL_NS : 0);
}

void carrier_hold(void)
{
	holds++;
	carrier_follow_ports();
}

void carrier_release(void)
{
	holds--;
	carrier_follow_ports();
}
