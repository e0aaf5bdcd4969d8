// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/communities.h"

#include "bgpd/bgp_memory.h"

static struct weft_communities communities_of(const struct ecommunity *list)
{
	if (!list)
		return (struct weft_communities){ 0 };
	return (struct weft_communities){
		.octets = list->val,
		.count = list->size,
		.unit_size = list->unit_size,
	};
}

struct weft_communities weft_attr_communities(const struct attr *attr)
{
	return communities_of(bgp_attr_get_ecommunity(attr));
}

struct weft_rating weft_attr_link_bandwidth(const struct attr *attr)
{
	const struct ecommunity *list = bgp_attr_get_ecommunity(attr);
	struct weft_communities narrow = communities_of(list);
	struct weft_communities wide = communities_of(bgp_attr_get_ipv6_ecommunity(attr));

	return weft_rating_lowest(
		weft_link_bandwidth_find(&narrow, list && list->disable_ieee_floating),
		weft_link_bandwidth_find(&wide, false));
}

static size_t count(const struct ecommunity *list, bool (*is_kind)(const uint8_t *, size_t))
{
	struct weft_communities all = communities_of(list);
	size_t found = 0;

	for (size_t i = 0; i < all.count; i++)
		found += is_kind(weft_community_at(&all, i), all.unit_size);
	return found;
}

size_t weft_attr_count_link_bandwidths(const struct attr *attr)
{
	return count(bgp_attr_get_ecommunity(attr), weft_link_bandwidth_is) +
	       count(bgp_attr_get_ipv6_ecommunity(attr), weft_link_bandwidth_is);
}

static void append(struct ecommunity *list, const uint8_t *community)
{
	memcpy(list->val + (size_t)list->size++ * list->unit_size, community, list->unit_size);
}

/* Keeps the list sorted, as bgpd does. Frees the old one unless it is interned. */
static struct ecommunity *replace(struct ecommunity *old, size_t unit_size,
				  bool (*unwanted)(const uint8_t *, size_t), const uint8_t *added)
{
	struct weft_communities all = communities_of(old);
	struct ecommunity *new;

	if (!added && !count(old, unwanted))
		return old;

	new = ecommunity_new();
	new->unit_size = unit_size;
	new->val = XMALLOC(MTYPE_ECOMMUNITY_VAL, (all.count + 1) * unit_size);
	for (size_t i = 0; i < all.count; i++) {
		const uint8_t *community = weft_community_at(&all, i);

		if (added && memcmp(added, community, unit_size) < 0) {
			append(new, added);
			added = NULL;
		}
		if (!unwanted(community, unit_size))
			append(new, community);
	}
	if (added)
		append(new, added);

	if (old && !old->refcnt)
		ecommunity_free(&old);
	if (!new->size)
		ecommunity_free(&new);
	return new;
}

void weft_attr_replace(struct attr *attr, bool (*unwanted)(const uint8_t *community, size_t size),
		       const uint8_t *community, size_t size)
{
	bgp_attr_set_ecommunity(attr,
				replace(bgp_attr_get_ecommunity(attr), WEFT_COMMUNITY_SIZE,
					unwanted, size == WEFT_COMMUNITY_SIZE ? community : NULL));
	bgp_attr_set_ipv6_ecommunity(
		attr, replace(bgp_attr_get_ipv6_ecommunity(attr), WEFT_WIDE_COMMUNITY_SIZE,
			      unwanted, size == WEFT_WIDE_COMMUNITY_SIZE ? community : NULL));
}
