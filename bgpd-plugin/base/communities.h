// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading and rewriting the extended communities of bgpd's attributes, with core's codecs. */
#ifndef WEFT_BGPD_BASE_COMMUNITIES_H
#define WEFT_BGPD_BASE_COMMUNITIES_H

#include "bgpd-plugin/base/frr.h"
#include "core/community.h"

/* The ones of 8 octets. */
struct weft_communities weft_attr_communities(const struct attr *attr);

/* The lowest valid Link Bandwidth in any of its forms. */
struct weft_rating weft_attr_link_bandwidth(const struct attr *attr);
size_t weft_attr_count_link_bandwidths(const struct attr *attr);

bool weft_attr_has_route_target(const struct attr *attr);
bool weft_attr_includes(const struct attr *attr, const uint8_t *community, size_t size);

/* The rest change an attr that is not interned. */

typedef bool weft_community_test(const uint8_t *community, size_t size, const void *context);

/* Drops the communities that unwanted picks, and adds one unless its size is 0. */
void weft_attr_rewrite(struct attr *attr, weft_community_test *unwanted, const void *context,
		       const uint8_t *community, size_t size);

/* The same, for all of one kind. */
void weft_attr_replace(struct attr *attr, bool (*is_kind)(const uint8_t *community, size_t size),
		       const uint8_t *community, size_t size);

/* Returns whether there were any. */
bool weft_attr_remove(struct attr *attr, weft_community_test *unwanted, const void *context);

/* A route-map adds its Link Bandwidth beside those of other types. This leaves only its own. */
void weft_attr_keep_new_bandwidth(struct attr *attr, const struct attr *before);

/* bgpd forgets a neighbour's integer encoding whenever it copies the list. */
void weft_attr_keep_encoding(struct attr *attr, const struct peer *from);

#endif
