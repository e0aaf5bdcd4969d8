// SPDX-License-Identifier: GPL-2.0-or-later
/* The part of "show fabric check" that tells what the three daemons' audits have found. */
#ifndef WEFT_SHOW_AUDIT_H
#define WEFT_SHOW_AUDIT_H

#include "bgpd-plugin/show/show.h"

/* bgpd's, zebra's and the shim's. Any may be NULL. */
struct weft_audits {
	const Weft__Audit *of[3];
};

/* Runs bgpd's, on the view's reply. */
struct weft_audits weft_audits_of(const struct weft_view *view);

/* Those that this very check has found, */
void weft_put_audit_problems(struct weft_output *out, const struct weft_audits *audits);
/* and the earlier ones. */
void weft_put_repairs(struct weft_output *out, const struct weft_audits *audits);

#endif
