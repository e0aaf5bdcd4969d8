// SPDX-License-Identifier: GPL-2.0-or-later
#include "asic-shim/linux/nftables_match.h"
#include "daemon/text.h"

#define NEEDS_UDP (WEFT_FIELD_UDP_PORT | WEFT_FIELD_DEST_QP | WEFT_FIELD_SOURCE_QP | WEFT_FIELD_VNI)

/* Offsets and lengths are in bits, from the start of the UDP header. */
#define ROCE_HAS_DEST_QP "udp length >= 20"
#define ROCE_DEST_QP "@th,104,24"
#define ROCE_IS_DATAGRAM "udp length >= 28 " NFTABLES_ROCE_OPCODE " 0x64-0x65"
#define ROCE_SOURCE_QP "@th,200,24"
#define VXLAN_HAS_VNI "udp length >= 16 @th,64,8 & 0x08 == 0x08"
#define VXLAN_VNI "@th,96,24"

static void put_range(FILE *out, const char *field, const struct weft_range *range)
{
	fprintf(out, " %s >= %u %s <= %u", field, range->low, field, range->high);
}

static void put_pattern(FILE *out, const char *ip, const char *field,
			const struct weft_masked_address *pattern)
{
	struct weft_prefix prefix = weft_masked_to_prefix(pattern);

	if (prefix.length)
		fprintf(out, " %s %s %s", ip, field, text_of_prefix(&prefix).text);
}

static void put_udp_matches(FILE *out, const struct weft_rule *rule, uint32_t family)
{
	/* Only the first fragment has ports, and all must go the same way. */
	fputs(family == WEFT_IPV4 ? " ip frag-off & 0x3fff == 0" : " exthdr frag missing", out);
	fputs(" meta l4proto udp", out);
	if (rule->fields & WEFT_FIELD_UDP_PORT)
		put_range(out, "udp sport", &rule->udp_source_port);
	if (rule->fields & (WEFT_FIELD_DEST_QP | WEFT_FIELD_SOURCE_QP))
		fprintf(out, " udp dport %d " ROCE_HAS_DEST_QP, WEFT_ROCE_PORT);
	if (rule->fields & WEFT_FIELD_DEST_QP)
		put_range(out, ROCE_DEST_QP, &rule->dest_qp);
	if (rule->fields & WEFT_FIELD_SOURCE_QP) {
		fputs(" " ROCE_IS_DATAGRAM, out);
		put_range(out, ROCE_SOURCE_QP, &rule->source_qp);
	}
	if (rule->fields & WEFT_FIELD_VNI)
		fprintf(out, " udp dport %d " VXLAN_HAS_VNI " " VXLAN_VNI " %u", WEFT_VXLAN_PORT,
			rule->vni);
}

void nftables_put_matches(FILE *out, const struct weft_rule *rule, uint32_t family)
{
	const char *ip = nftables_ip(family);

	fprintf(out, " meta nfproto ipv%u", family);
	put_pattern(out, ip, "saddr", &rule->source);
	put_pattern(out, ip, "daddr", &rule->destination);
	if (rule->fields & WEFT_FIELD_DSCP)
		fprintf(out, " %s dscp %u", ip, rule->dscp);
	if (rule->fields & NEEDS_UDP)
		put_udp_matches(out, rule, family);
}
