// SPDX-License-Identifier: GPL-2.0-or-later
/* The sysctls that say whether, and how, Linux would forward a packet. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <bpf/bpf.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/linux/links.h"

#define PORTS_PER_TURN 16

/* 0 if there is none, as for a family that a port does not have. */
static unsigned long read_number(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[16] = "";

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	close(fd);
	return strtoul(text, NULL, 10);
}

uint32_t emu_port_sysctl(enum weft_family family, const char *port, const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), "/proc/sys/net/ipv%d/conf/%s/%s", family, port, name);
	return read_number(path);
}

void emu_sysctls_read_port(uint32_t ifindex)
{
	const struct link *link = links_find(ifindex);
	struct emu_port entry, old;

	if (!link || bpf_map_lookup_elem(emu.ports_fd, &ifindex, &old))
		return;
	entry = old;
	entry.ipv6_mtu = emu_port_sysctl(WEFT_IPV6, link->name, "mtu");
	entry.ipv4_off = !emu_port_sysctl(WEFT_IPV4, link->name, "forwarding");
	/* IPv6's "forwarding" for a port only makes it act as a router in neighbour discovery. */
	entry.ipv6_off = !entry.ipv6_mtu || !emu_port_sysctl(WEFT_IPV6, "all", "forwarding") ||
			 emu_port_sysctl(WEFT_IPV6, link->name, "disable_ipv6");
	if (entry.ipv6_mtu != old.ipv6_mtu || entry.ipv4_off != old.ipv4_off ||
	    entry.ipv6_off != old.ipv6_off)
		bpf_map_update_elem(emu.ports_fd, &ifindex, &entry, BPF_EXIST);
}

static void read_global(void)
{
	EMU_SHARED(emu.state->keeps_priority) =
		!read_number("/proc/sys/net/ipv4/ip_forward_update_priority");
}

void emu_sysctls_read(void)
{
	read_global();
	emu_ports_each(emu_sysctls_read_port);
}

static struct {
	size_t first, seen;
} turn;

static void read_in_turn(uint32_t ifindex)
{
	if (turn.seen >= turn.first && turn.seen < turn.first + PORTS_PER_TURN)
		emu_sysctls_read_port(ifindex);
	turn.seen++;
}

void emu_sysctls_read_some(void)
{
	read_global();
	turn.seen = 0;
	emu_ports_each(read_in_turn);
	turn.first = turn.first + PORTS_PER_TURN < turn.seen ? turn.first + PORTS_PER_TURN : 0;
}
