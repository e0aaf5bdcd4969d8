// SPDX-License-Identifier: GPL-2.0-or-later
/* A rule's matches in nftables' language. */
#ifndef WEFT_SHIM_LINUX_NFTABLES_MATCH_H
#define WEFT_SHIM_LINUX_NFTABLES_MATCH_H

#include <stdio.h>

#include "core/rules.h"

#define NFTABLES_ROCE_OPCODE "@th,64,8"

/* Writes all but the match on the ingress port. The rule must fit the family. */
void nftables_put_matches(FILE *out, const struct weft_rule *rule, uint32_t family);

static inline const char *nftables_ip(uint32_t family)
{
	return family == WEFT_IPV4 ? "ip" : "ip6";
}

#endif
