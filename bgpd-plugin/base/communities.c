// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/base/communities.h"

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

struct kind {
	bool (*is)(const uint8_t *community, size_t size);
};

static bool is_of_kind(const uint8_t *community, size_t size, const void *kind)
{
	return ((const struct kind *)kind)->is(community, size);
}

static size_t count_in(const struct ecommunity *list, weft_community_test *test,
		       const void *context)
{
	struct weft_communities all = communities_of(list);
	size_t found = 0;

	for (size_t i = 0; i < all.count; i++)
		found += test(weft_community_at(&all, i), all.unit_size, context);
	return found;
}

static size_t count(const struct attr *attr, weft_community_test *test, const void *context)
{
	return count_in(bgp_attr_get_ecommunity(attr), test, context) +
	       count_in(bgp_attr_get_ipv6_ecommunity(attr), test, context);
}

size_t weft_attr_count_link_bandwidths(const struct attr *attr)
{
	return count(attr, is_of_kind, &(struct kind){ weft_link_bandwidth_is });
}

bool weft_attr_has_route_target(const struct attr *attr)
{
	return count(attr, is_of_kind, &(struct kind){ weft_route_target_is });
}

bool weft_attr_includes(const struct attr *attr, const uint8_t *community, size_t size)
{
	struct weft_communities list =
		communities_of(size == WEFT_COMMUNITY_SIZE ? bgp_attr_get_ecommunity(attr)
							   : bgp_attr_get_ipv6_ecommunity(attr));

	return weft_communities_include(&list, community, size);
}

static void append(struct ecommunity *list, const uint8_t *community)
{
	memcpy(list->val + (size_t)list->size++ * list->unit_size, community, list->unit_size);
}

/* Keeps the list sorted, as bgpd does. Frees the old one unless it is interned. */
static struct ecommunity *rewrite(struct ecommunity *old, size_t unit_size,
				  weft_community_test *unwanted, const void *context,
				  const uint8_t *added)
{
	struct weft_communities all = communities_of(old);
	struct ecommunity *new;

	if (!added && !count_in(old, unwanted, context))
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
		if (!unwanted(community, unit_size, context))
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

void weft_attr_rewrite(struct attr *attr, weft_community_test *unwanted, const void *context,
		       const uint8_t *community, size_t size)
{
	bgp_attr_set_ecommunity(attr, rewrite(bgp_attr_get_ecommunity(attr), WEFT_COMMUNITY_SIZE,
					      unwanted, context,
					      size == WEFT_COMMUNITY_SIZE ? community : NULL));
	bgp_attr_set_ipv6_ecommunity(attr,
				     rewrite(bgp_attr_get_ipv6_ecommunity(attr),
					     WEFT_WIDE_COMMUNITY_SIZE, unwanted, context,
					     size == WEFT_WIDE_COMMUNITY_SIZE ? community : NULL));
}

void weft_attr_replace(struct attr *attr, bool (*is_kind)(const uint8_t *community, size_t size),
		       const uint8_t *community, size_t size)
{
	weft_attr_rewrite(attr, is_of_kind, &(struct kind){ is_kind }, community, size);
}

bool weft_attr_remove(struct attr *attr, weft_community_test *unwanted, const void *context)
{
	if (!count(attr, unwanted, context))
		return false;
	weft_attr_rewrite(attr, unwanted, context, NULL, 0);
	return true;
}

static bool is_bandwidth_of(const uint8_t *community, size_t size, const void *attr)
{
	return weft_link_bandwidth_is(community, size) && weft_attr_includes(attr, community, size);
}

void weft_attr_keep_new_bandwidth(struct attr *attr, const struct attr *before)
{
	if (count(attr, is_bandwidth_of, before) < weft_attr_count_link_bandwidths(attr))
		weft_attr_remove(attr, is_bandwidth_of, before);
}

void weft_attr_keep_encoding(struct attr *attr, const struct peer *from)
{
	struct ecommunity *list = bgp_attr_get_ecommunity(attr);

	if (list && !list->refcnt)
		list->disable_ieee_floating =
			!!CHECK_FLAG(from->flags, PEER_FLAG_DISABLE_LINK_BW_ENCODING_IEEE);
}
