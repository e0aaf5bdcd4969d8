// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/backend/kernel/redirect_maps.h"
#include "asic-shim/linux/nftables_match.h"
#include "core/roce.h"
#include "daemon/text.h"

/* A fixed size gets the faster hash table. There is room for all to be replaced at once. */
#define MAP_SIZE (2 * KERNEL_MARKS_PER_TABLE * KERNEL_MAX_REDIRECTS)

/* nft lists a key of six fields wrongly, so each protocol with ports has its own map. */
const struct kernel_map kernel_maps[KERNEL_MAPS] = {
	{ "former4", WEFT_IPV4, IPPROTO_UDP, "mid_message4" },
	{ "former6", WEFT_IPV6, IPPROTO_UDP, "mid_message6" },
	{ "udp4", WEFT_IPV4, IPPROTO_UDP, NULL },
	{ "tcp4", WEFT_IPV4, IPPROTO_TCP, NULL },
	{ "udp6", WEFT_IPV6, IPPROTO_UDP, NULL },
	{ "tcp6", WEFT_IPV6, IPPROTO_TCP, NULL },
	{ "sctp4", WEFT_IPV4, IPPROTO_SCTP, NULL },
	{ "sctp6", WEFT_IPV6, IPPROTO_SCTP, NULL },
	{ "other4", WEFT_IPV4, 0, NULL },
	{ "other6", WEFT_IPV6, 0, NULL },
};

const struct kernel_map *kernel_map_of(const struct weft_flow_key *flow, bool former)
{
	bool has_ports = flow->source_port || flow->dest_port;

	if (former && flow->dest_port != WEFT_ROCE_PORT)
		return NULL;
	for (const struct kernel_map *map = kernel_maps; map < kernel_maps + KERNEL_MAPS; map++)
		if (map->family == flow->destination.family && !map->guard == !former &&
		    (map->protocol ? map->protocol == flow->protocol : !has_ports))
			return map;
	return NULL;
}

/* Each field begins a new word. */
static void put_field(struct nftables_key *key, const void *field, size_t size)
{
	memcpy((uint8_t *)key->words + key->size, field, size);
	key->size += NLA_ALIGN(size);
}

struct nftables_key kernel_map_key(const struct kernel_map *map, const struct weft_flow_key *flow,
				   uint32_t mark)
{
	uint16_t ports[] = { htons(flow->source_port), htons(flow->dest_port) };
	size_t size = weft_address_size(&flow->destination);
	struct nftables_key key = { 0 };
	uint8_t protocol = flow->protocol;

	put_field(&key, &mark, sizeof(mark));
	put_field(&key, flow->source.words, size);
	put_field(&key, flow->destination.words, size);
	if (map->protocol) {
		put_field(&key, &ports[0], sizeof(*ports));
		put_field(&key, &ports[1], sizeof(*ports));
	} else {
		put_field(&key, &protocol, sizeof(protocol));
	}
	return key;
}

static void put_type(FILE *out, const struct kernel_map *map)
{
	fprintf(out, " { size %d; type mark . ipv%u_addr . ipv%u_addr . %s", MAP_SIZE, map->family,
		map->family, map->protocol ? "inet_service . inet_service" : "inet_proto");
}

static void put_packets_key(FILE *out, const struct kernel_map *map)
{
	const char *ip = nftables_ip(map->family);

	fprintf(out, " meta mark & %#x . %s saddr . %s daddr . %s", kernel_marks.used, ip, ip,
		map->protocol ? "th sport . th dport" : "meta l4proto");
}

static void begin_rule(FILE *out, const char *chain, const struct kernel_map *map)
{
	fprintf(out, "add rule " KERNEL_NFT_TABLE " %s", chain);
	/* Only the first fragment has ports, and all must go the same way. */
	if (map->protocol)
		fprintf(out, " meta l4proto %u %s", map->protocol,
			map->family == WEFT_IPV4 ? "ip frag-off & 0x3fff == 0"
						 : "exthdr frag missing");
}

static void put_guard(FILE *out, const char *chain, const struct kernel_map *map)
{
	fprintf(out, "add set " KERNEL_NFT_TABLE " %s", map->guard);
	put_type(out, map);
	fprintf(out, "; flags dynamic, timeout; timeout %dms; }\n", WEFT_ROCE_MESSAGE_WAIT_MS);

	begin_rule(out, chain, map);
	fputs(" " NFTABLES_ROCE_OPCODE " != {", out);
	for (int opcode = 0; opcode <= UINT8_MAX; opcode++)
		if (weft_roce_message_goes_on(opcode))
			fprintf(out, " %d,", opcode);
	fprintf(out, " } delete @%s {", map->guard);
	put_packets_key(out, map);
	fputs(" }\n", out);
}

void kernel_map_put(FILE *out, const char *chain, const struct kernel_map *map)
{
	fprintf(out, "add map " KERNEL_NFT_TABLE " %s", map->name);
	put_type(out, map);
	fputs(" : verdict; counter; }\n", out);
	if (map->guard)
		put_guard(out, chain, map);

	begin_rule(out, chain, map);
	if (map->guard) {
		put_packets_key(out, map);
		fprintf(out, " @%s", map->guard);
	}
	put_packets_key(out, map);
	fprintf(out, " vmap @%s\n", map->name);
}

void kernel_map_put_deletion(FILE *out, const struct kernel_map *map)
{
	fprintf(out, "delete map " KERNEL_NFT_TABLE " %s\n", map->name);
	if (map->guard)
		fprintf(out, "delete set " KERNEL_NFT_TABLE " %s\n", map->guard);
}

void kernel_map_put_key(FILE *out, const struct kernel_map *map, const struct weft_flow_key *flow,
			uint32_t mark)
{
	fprintf(out, "add element " KERNEL_NFT_TABLE " %s { %#x . %s . %s . ", map->name, mark,
		text_of_address(&flow->source).text, text_of_address(&flow->destination).text);
	if (map->protocol)
		fprintf(out, "%u . %u", flow->source_port, flow->dest_port);
	else
		fprintf(out, "%u", flow->protocol);
}
