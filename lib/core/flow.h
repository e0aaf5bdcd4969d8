// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the data path knows of a packet, and the two decisions it takes from that: which rule
 * matches, and which bucket the flow belongs to. Inline, because the eBPF program runs them too.
 */
#ifndef WEFT_FLOW_H
#define WEFT_FLOW_H

#include "core/address.h"

#define WEFT_INLINE static inline __attribute__((always_inline))

#define WEFT_ROCE_PORT 4791
#define WEFT_VXLAN_PORT 4789
#define WEFT_QP_MAX 0xffffff
#define WEFT_MAX_RULES 256
#define WEFT_DEFAULT_CLASS 0

/* Fields that a packet may lack, and a rule may leave open. */
enum weft_field {
	WEFT_FIELD_DSCP = 1 << 0,
	WEFT_FIELD_UDP_PORT = 1 << 1,
	WEFT_FIELD_DEST_QP = 1 << 2,
	WEFT_FIELD_SOURCE_QP = 1 << 3, /* only RoCEv2 datagrams carry one */
	WEFT_FIELD_VNI = 1 << 4,
};

struct weft_flow {
	struct weft_address source;
	struct weft_address destination;
	uint32_t ifindex; /* where it came in */
	uint32_t dest_qp;
	uint32_t source_qp;
	uint32_t vni;
	uint16_t source_port;
	uint16_t dest_port;
	uint8_t protocol;
	uint8_t dscp; /* without the ECN bits, which change in flight */
	uint16_t fields;
};

/* What tells one flow from another. It has no padding, so that it compares as memory. */
struct weft_flow_key {
	struct weft_address source, destination;
	uint32_t dest_qp;
	uint16_t source_port, dest_port;
	uint16_t protocol;
	uint16_t has_qp;
};

struct weft_range {
	uint32_t low, high;
};

/* Matches every address if family is 0. */
struct weft_masked_address {
	struct weft_address address;
	uint32_t mask[4];
};

struct weft_rule {
	uint32_t id;
	uint32_t ifindex; /* 0 for any */
	struct weft_masked_address source;
	struct weft_masked_address destination;
	uint32_t fields;
	uint32_t dscp;
	uint32_t vni;
	struct weft_range udp_source_port;
	struct weft_range dest_qp;
	struct weft_range source_qp;

	uint32_t table; /* 0 keeps the ingress port's */
	uint32_t class_id;
};

WEFT_INLINE bool weft_address_matches(const struct weft_masked_address *pattern,
				      const struct weft_address *address)
{
	uint32_t difference = pattern->address.family ^ address->family;

	for (int i = 0; i < 4; i++)
		difference |= (address->words[i] & pattern->mask[i]) ^ pattern->address.words[i];
	return !pattern->address.family || !difference;
}

WEFT_INLINE bool weft_range_holds(const struct weft_range *range, uint32_t value)
{
	return value >= range->low && value <= range->high;
}

WEFT_INLINE bool weft_rule_matches(const struct weft_rule *rule, const struct weft_flow *flow)
{
	uint32_t fields = rule->fields;

	if ((rule->ifindex && rule->ifindex != flow->ifindex) || (fields & ~flow->fields))
		return false;
	if ((fields & WEFT_FIELD_DSCP) && rule->dscp != flow->dscp)
		return false;
	if ((fields & WEFT_FIELD_VNI) && rule->vni != flow->vni)
		return false;
	if ((fields & WEFT_FIELD_UDP_PORT) &&
	    !weft_range_holds(&rule->udp_source_port, flow->source_port))
		return false;
	if ((fields & WEFT_FIELD_DEST_QP) && !weft_range_holds(&rule->dest_qp, flow->dest_qp))
		return false;
	if ((fields & WEFT_FIELD_SOURCE_QP) && !weft_range_holds(&rule->source_qp, flow->source_qp))
		return false;
	return weft_address_matches(&rule->source, &flow->source) &&
	       weft_address_matches(&rule->destination, &flow->destination);
}

/* Multiplies by the golden ratio and folds the well-mixed top half down. */
WEFT_INLINE uint64_t weft_hash_step(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}

WEFT_INLINE uint64_t weft_hash_bytes(uint64_t hash, const void *bytes, unsigned long size)
{
	for (unsigned long i = 0; i < size; i++)
		hash = weft_hash_step(hash, ((const uint8_t *)bytes)[i]);
	return hash;
}

WEFT_INLINE uint64_t weft_hash_address(uint64_t hash, const struct weft_address *address)
{
	for (int i = 0; i < 4; i++)
		hash = weft_hash_step(hash, address->words[i]);
	return hash;
}

WEFT_INLINE void weft_flow_key_of(struct weft_flow_key *key, const struct weft_flow *flow,
				  bool with_qp)
{
	key->source = flow->source;
	key->destination = flow->destination;
	key->source_port = flow->source_port;
	key->dest_port = flow->dest_port;
	key->protocol = flow->protocol;
	key->has_qp = with_qp && flow->fields & WEFT_FIELD_DEST_QP;
	key->dest_qp = key->has_qp ? flow->dest_qp : 0;
}

/* Never 0. The same packets in another table or class are another flow. */
WEFT_INLINE uint64_t weft_flow_id(const struct weft_flow_key *key, uint32_t table,
				  uint32_t class_id, uint32_t sequence)
{
	uint64_t id = weft_hash_step((uint64_t)key->protocol << 32 | table, 0);

	id = weft_hash_step(id, (uint64_t)class_id << 32 | sequence);
	for (int i = 0; i < 4; i++)
		id = weft_hash_step(id, (uint64_t)key->source.words[i] << 32 |
						key->destination.words[i]);
	id = weft_hash_step(id, (uint64_t)key->dest_qp << 32 | (uint32_t)key->source_port << 16 |
					key->dest_port);
	return weft_hash_step(weft_hash_step(id, 0), 0) | 1ULL << 63;
}

/*
 * Not linear, as a CRC is: with a CRC a seed only permutes the buckets, and the flows that one
 * tier sent the same way would stay together at the next.
 */
WEFT_INLINE uint32_t weft_flow_hash(const struct weft_flow *flow, uint32_t seed)
{
	uint64_t hash = weft_hash_step(seed, (uint64_t)flow->protocol << 32);

	for (int i = 0; i < 4; i++)
		hash = weft_hash_step(hash, (uint64_t)flow->source.words[i] << 32 |
						    flow->destination.words[i]);
	hash = weft_hash_step(hash, (uint64_t)flow->dest_qp << 32 |
					    (uint32_t)flow->source_port << 16 | flow->dest_port);
	/* The QP came in at the top, from where it takes two more rounds to reach every bit. */
	return (uint32_t)weft_hash_step(weft_hash_step(hash, seed), 0);
}

#endif
