// SPDX-License-Identifier: GPL-2.0-or-later
/* What holds a job back, judged from its links and its hosts. Rates are in bytes a second. */
#ifndef WEFT_CAUSES_H
#define WEFT_CAUSES_H

#include <stdbool.h>
#include <stddef.h>

/* The likelier first. */
enum weft_cause {
	WEFT_CAUSE_MISCABLED,
	WEFT_CAUSE_LOSSY_LINK,
	WEFT_CAUSE_LOST_CAPACITY,
	WEFT_CAUSE_COLLISION,	  /* with traffic that is not its own */
	WEFT_CAUSE_OWN_COLLISION, /* of its own flows, while another link has room */
	WEFT_CAUSE_OVERSUBSCRIBED,
	WEFT_CAUSE_SLOW_HOST,
	WEFT_CAUSE_NONE,
};

/*
 * Lower is likelier. A link that is out comes last unless the job feels it, by filling the rest:
 * a large fabric always has one.
 */
static inline unsigned int weft_cause_rank(enum weft_cause cause, bool is_felt)
{
	return cause + (is_felt ? 0 : WEFT_CAUSE_NONE);
}

/* One direction of a link that the job's flows cross. */
struct weft_shared_link {
	double capacity;
	double sent;	    /* by its counter */
	double own, rivals; /* the large flows of the job, and all others */
	double unexplained; /* what it has sent for some seconds beyond those */
	double own_sender;  /* the most that one of the job's senders could put on it unhindered */
	bool room_elsewhere;
};

bool weft_link_is_full(const struct weft_shared_link *link);
/* One of the kinds of collision, or none. */
enum weft_cause weft_link_contention(const struct weft_shared_link *link);

/* Switches report at different moments, so rates that come in bursts cannot be compared. */
struct weft_steadiness {
	double rate;
	unsigned int readings; /* in a row that were near it */
};

/* Zeroed before first use. */
void weft_steadiness_read(struct weft_steadiness *steadiness, double rate);
bool weft_is_steady(const struct weft_steadiness *steadiness);

struct weft_host_rates {
	double total, fastest_flow;
	double port_speed;  /* 0 if unknown */
	bool rates_mislead; /* a flow of its shares a full link, or is not steady */
};

/*
 * The host that lags furthest behind the usual, or count if none does. Each field of usual is the
 * median of the hosts that send. scratch has room for count numbers.
 */
size_t weft_slow_host(const struct weft_host_rates *hosts, size_t count,
		      struct weft_host_rates *usual, double *scratch);

#endif
