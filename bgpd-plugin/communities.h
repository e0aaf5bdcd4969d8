// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading and rewriting the extended communities of bgpd's attributes, with core's codecs. */
#ifndef WEFT_COMMUNITIES_H
#define WEFT_COMMUNITIES_H

#include "bgpd-plugin/frr.h"
#include "core/community.h"

/* The ones of 8 octets. */
struct weft_communities weft_attr_communities(const struct attr *attr);

/* The lowest valid Link Bandwidth in any of its forms. */
struct weft_rating weft_attr_link_bandwidth(const struct attr *attr);
size_t weft_attr_count_link_bandwidths(const struct attr *attr);

/*
 * In an attr that is not interned, drops the communities that unwanted picks and adds one, unless
 * its size is 0.
 */
void weft_attr_replace(struct attr *attr, bool (*unwanted)(const uint8_t *community, size_t size),
		       const uint8_t *community, size_t size);

#endif
