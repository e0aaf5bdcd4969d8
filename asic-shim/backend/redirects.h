// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the shim needs of a back end to place large flows: a way to measure them, and a way to move
 * them. Most switches offer packet samples and exact-match redirects, and that is enough.
 */
#ifndef WEFT_SHIM_BACKEND_REDIRECTS_H
#define WEFT_SHIM_BACKEND_REDIRECTS_H

#include "core/flow.h"

#define BACKEND_SAMPLE_BYTES 128
#define BACKEND_MAX_PROBE_PORTS 65

/* The shim sets its timers by these. They hold from the end of open. */
struct backend_abilities {
	uint32_t samples_per_s;	    /* the most that samples_take gives, or 0 */
	uint32_t counter_period_ms; /* how old a counter may be, or 0 if it is read afresh */
	uint32_t redirects;	    /* how many it holds, or 0 */
	bool matches_qp;	    /* or else a flow is its addresses, protocol and ports */
	bool waits_for_gap;  /* or else a redirect acts at once, and the shim does the waiting */
	bool places_buckets; /* it counts each bucket's bytes, and sends it where it is told */
	bool steers_tunnels_late; /* the switch's own change port after netfilter's last hook */

	/* For "show fabric check", where the call is NULL: what the platform lacks. May be NULL. */
	const char *why_no_timing, *why_no_spray;
};

/* A packet that the switch has forwarded. */
struct backend_sample {
	uint32_t in_ifindex, out_ifindex;
	uint64_t bytes;	       /* that it stands for: its frame's length, times the sampling rate */
	const uint8_t *packet; /* from the IP header on */
	size_t size;	       /* BACKEND_SAMPLE_BYTES of it are enough */
};

/*
 * Sends one flow to one next hop, ahead of its route. It applies only to packets that the rules
 * give this table and class, so it cannot take one out of its tenant or its colour. The shim
 * removes it, ahead of the commit, once the flow's group no longer has that next hop.
 */
struct backend_redirect {
	uint64_t id; /* one for each key, table and class */
	struct weft_flow_key key;
	uint32_t table, class_id;
	/* Its latest sample, for a back end that cannot match the table and the class. */
	struct weft_flow packet;
	struct weft_nexthop nexthop;

	/*
	 * With waits_for_gap, it moves in the first gap this long, or at the deadline. Without, a
	 * deadline says that no gap came, and a RoCE flow may still finish its message, unless
	 * its redirect is set again.
	 */
	uint64_t gap_ns, deadline_ns;
	/* With a flow table: the class to keep it in, or 0. The next hop may then be all zero. */
	uint32_t kept_class_id;
};

/* It may start again from zero at any time. */
struct backend_redirect_counter {
	uint64_t id;
	uint64_t bytes;
};

struct backend_probe_port {
	uint16_t udp_port;
	uint32_t class_id;
};

#endif
