// SPDX-License-Identifier: GPL-2.0-or-later
/* What Weft knows of each port, and noticing when that changes. */
#ifndef WEFT_BGPD_STATE_LINKS_H
#define WEFT_BGPD_STATE_LINKS_H

#include "bgpd-plugin/base/frr.h"
#include "core/flaps.h"
#include "core/ucmp.h"

/* A member on this port as it is now, with no gateway yet. */
struct weft_member weft_member_on(const struct interface *ifp);

/*
 * Not alive if its port is down, or has been or lost its sessions since the member was made. A
 * VLAN interface has the port and the speed of its parent. Ports are digests, so that a sum of them
 * stands for a set.
 */
struct weft_link weft_link_of(const struct weft_member *member);

/* In whichever VRF it is, or NULL. */
const char *weft_port_name(uint32_t ifindex);

/* Of the interface itself, not its parent. 0 if unknown, or for NULL. */
uint64_t weft_link_speed_bytes_per_s(const struct interface *ifp);

/* Works the speeds out again, after a change of configuration or of a bond's members. */
void weft_links_review(void);

/* Visits the ports whose speed is not the one that zebra gives the shim. */
void weft_links_each_override(void (*visit)(ifindex_t ifindex, uint64_t bytes_per_s, void *context),
			      void *context);

/* For a while, ports keep the "bandwidth" that the last zebra gave them. */
void weft_links_zebra_came(void);

/*
 * The last session on the port has ended, and with it the members there, as if the port had
 * flapped. That holds unless some path has come by another port's session, which the second call
 * records.
 */
void weft_link_lost_sessions(const struct interface *ifp);
void weft_link_note_third_party(uint32_t ifindex);

int weft_link_changed(struct interface *ifp);
int weft_link_deleted(struct interface *ifp);

/* The ports' congestion, which is forgotten if no report follows in time. */
void weft_links_take(const Weft__LinkReport *report);

/* How often the shim has a new reading of them. */
uint32_t weft_links_reading_ms(void);
/* The lossy ports, which are likewise forgotten. */
void weft_links_take_loss(const Weft__LossReport *report);

struct weft_link_health {
	uint32_t sent_ppm, received_ppm; /* each 0 unless that direction is lossy */
	struct weft_flaps flaps;
};

struct weft_link_health weft_link_health_of(const struct interface *ifp);
bool weft_link_is_flapping(ifindex_t ifindex);
/* Of one port, or with NULL of all. */
void weft_link_forget_flaps(const struct interface *only);

struct weft_link_events {
	void (*changed)(void); /* a port's state, speed, parent or health */
	void (*congestion_changed)(void);
};

void weft_links_init(const struct weft_link_events *events);
void weft_links_stop(void);
void weft_links_fini(void);

#endif
