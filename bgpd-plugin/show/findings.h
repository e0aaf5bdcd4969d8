// SPDX-License-Identifier: GPL-2.0-or-later
/* Gathers what "show fabric check" finds, in any order, and writes it out. */
#ifndef WEFT_BGPD_SHOW_FINDINGS_H
#define WEFT_BGPD_SHOW_FINDINGS_H

#include "bgpd-plugin/show/show.h"
#include "core/findings.h"

/* port is NULL or empty if it is about no single one. */
void weft_found(enum weft_finding finding, const char *port, const char *format, ...)
	PRINTFRR(3, 4);
/* The sentence begins with the neighbour's name, and the port is the neighbour's. */
void weft_found_at_neighbor(enum weft_finding finding, const struct peer *peer, const char *format,
			    ...) PRINTFRR(3, 4);

/* Writes and forgets them. Returns whether none is a problem. */
bool weft_findings_put(struct weft_output *out);

/* check_neighbors.c */
void weft_check_neighbors(struct bgp *bgp, bool audited);
void weft_check_restarts(struct bgp *bgp);

/* check_paths.c */
void weft_check_paths(struct bgp *bgp);

#endif
