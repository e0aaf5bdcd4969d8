// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's interfaces, as netlink last described them. */
#ifndef WEFT_SHIM_LINUX_LINKS_H
#define WEFT_SHIM_LINUX_LINKS_H

#include <net/ethernet.h>
#include <stdbool.h>
#include <stdint.h>

#define LINK_NAME_SIZE 16

struct link {
	uint32_t ifindex;
	uint32_t mtu;
	uint32_t carrier_changes;
	uint32_t parent; /* of a VLAN or macvlan interface, or 0 */
	uint16_t vlan;
	char name[LINK_NAME_SIZE];
	uint8_t mac[ETH_ALEN];
	bool ethernet;
	bool bridge;
	bool physical; /* it has a permanent address */
	bool enslaved; /* to anything but a VRF, so it routes nothing itself */
	bool stacked;  /* it hands its packets to another interface, which may yet drop them */
	bool lazy;     /* the kernel may hold back the news that it has lost its carrier */
	bool up;
	bool stale;
};

/* Is called after a link has changed in any way, or has gone. It must be set before the first. */
typedef void links_listener(uint32_t ifindex, bool was_up);
void links_listen(links_listener *changed);

void links_update(const struct link *link);
void links_remove(uint32_t ifindex);
/* Calls the function for each link that is up, and takes down those that it returns true for. */
void links_poll(bool (*has_lost_carrier)(const struct link *link));
void links_mark_stale(void);
void links_sweep(void);

const struct link *links_find(uint32_t ifindex);
bool links_is_up(uint32_t ifindex);

/* Differs between switches, and stays the same on one for as long as its first port does. */
uint32_t links_hash_seed(const char *instance);

#endif
