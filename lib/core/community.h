// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Codecs for the extended communities that Weft reads and writes. Any octets are acceptable
 * input: a community that is malformed or of another kind is simply not the one asked for.
 */
#ifndef WEFT_COMMUNITY_H
#define WEFT_COMMUNITY_H

#include <stddef.h>

#include "core/bandwidth.h"

#define WEFT_COMMUNITY_SIZE 8
/* FRR's own form of Link Bandwidth, in the IPv6-specific extended community attribute. */
#define WEFT_WIDE_COMMUNITY_SIZE 20

/* The value of one extended community attribute. */
struct weft_communities {
	const uint8_t *octets;
	size_t count;
	size_t unit_size;
};

static inline const uint8_t *weft_community_at(const struct weft_communities *list, size_t index)
{
	return list->octets + index * list->unit_size;
}

enum weft_bandwidth_encoding {
	WEFT_ENCODING_IEEE,    /* RFC 10005 */
	WEFT_ENCODING_INTEGER, /* FRR's disable-link-bw-encoding-ieee; saturates at 34G */
	WEFT_ENCODING_WIDE,    /* FRR's extended-link-bandwidth */
};

/* A bandwidth, and the AS that set it. */
struct weft_rating {
	struct weft_bandwidth bandwidth;
	uint32_t as;
};

/* The rating with the lower bandwidth, or whichever has one. */
struct weft_rating weft_rating_lowest(struct weft_rating a, struct weft_rating b);

/* Whether a community is of the Link Bandwidth kind, whatever its value. */
bool weft_link_bandwidth_is(const uint8_t *community, size_t size);

/* The lowest valid Link Bandwidth in the list. integer says how 8-octet ones are encoded. */
struct weft_rating weft_link_bandwidth_find(const struct weft_communities *list, bool integer);

/* Returns the size written. */
size_t weft_link_bandwidth_encode(uint8_t community[WEFT_WIDE_COMMUNITY_SIZE],
				  struct weft_rating rating, bool transitive,
				  enum weft_bandwidth_encoding encoding);

/* Path Bandwidth has no assigned code point, so a fabric may choose its own. */
struct weft_code_point {
	uint8_t type;
	uint8_t subtype;
};

#define WEFT_PATH_BANDWIDTH_DEFAULT ((struct weft_code_point){ .type = 0x84, .subtype = 0x01 })

bool weft_path_bandwidth_is(const uint8_t *community, size_t size, struct weft_code_point code);
struct weft_rating weft_path_bandwidth_find(const struct weft_communities *list,
					    struct weft_code_point code);
void weft_path_bandwidth_encode(uint8_t community[WEFT_COMMUNITY_SIZE], struct weft_rating rating,
				struct weft_code_point code);

/* The colour in a Color community (RFC 9012), or 0 if this is not one. Flags do not count. */
uint32_t weft_color_decode(const uint8_t *community, size_t size);
void weft_color_encode(uint8_t community[WEFT_COMMUNITY_SIZE], uint32_t color, uint16_t flags);

bool weft_color_is(const uint8_t *community, size_t size);

/*
 * What one Weft router tells the next about their session, on every route. It is not transitive,
 * and is sent only to neighbours that have the Weft capability.
 */
struct weft_peer_info {
	uint8_t mode; /* 0 if there is no peer info */
	uint8_t flags;
	uint32_t color;
};

enum weft_peer_info_flag {
	WEFT_PEER_INFO_SUM = 1 << 0, /* Path Bandwidth is combined by sum */
	WEFT_PEER_INFO_FOLLOWS = 1
				 << 2, /* the sender's advert for the route's origin holds for it */
	WEFT_PEER_INFO_DRAINING = 1 << 4, /* the sender is draining this session */
};

bool weft_peer_info_is(const uint8_t *community, size_t size);
struct weft_peer_info weft_peer_info_find(const struct weft_communities *list);
void weft_peer_info_encode(uint8_t community[WEFT_COMMUNITY_SIZE], struct weft_peer_info info);

/* Whether Path Bandwidth at this code point would be mistaken for something that we read. */
bool weft_code_point_is_taken(struct weft_code_point code);

/* Whether it is of a kind that steers a fabric, and so must not cross its edge. */
bool weft_community_steers(const uint8_t *community, size_t size,
			   struct weft_code_point path_bandwidth);

bool weft_communities_include(const struct weft_communities *list, const uint8_t *community,
			      size_t size);

/* The Route Origin that a router tags its prefixes with, and back: 0 if it is of another form. */
uint64_t weft_origin_of_router(uint32_t router_id);
uint32_t weft_router_of_origin(uint64_t origin);

/* A community and the number that its octets spell. */
uint64_t weft_community_number(const uint8_t community[WEFT_COMMUNITY_SIZE]);
void weft_community_from_number(uint8_t community[WEFT_COMMUNITY_SIZE], uint64_t number);

/* From "ASN:NN", as a number, or 0 if the two do not fit. */
uint64_t weft_route_target_parse(const char *text);
bool weft_route_target_is(const uint8_t *community, size_t size);

/* The first Route Origin community as a number, or 0 if there is none. */
uint64_t weft_route_origin_find(const struct weft_communities *list);

#endif
