// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The rules, in nftables' language. Only numbers and addresses go into it. The table exists only
 * while some packet needs a mark. That is set last before routing and cleared first after it, so
 * other people's rules never see it, and a packet that has their mark in our bits is left alone.
 */
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/kernel/handover.h"
#include "asic-shim/linux/nftables_match.h"
#include "daemon/system.h"
#include "daemon/text.h"

#define ADD_RULE "add rule " KERNEL_NFT_TABLE " classify"

#define COUNTER_PREFIX "rule"
#define FOREIGN_COUNTER "foreign"
/* How long a packet with someone else's mark in our bits stays a problem. */
#define FOREIGN_NEWS_NS (60 * NS_PER_S)

static struct nftables_table table = { .name = NFTABLES_CLASSES, .purpose = "the rules" };
static uint64_t rule_packets[WEFT_MAX_RULES];
/* The commands that fill the chain of source filters, or NULL. */
static char *source_filters;
/* The mark's bits that were in use when the table was written. */
static uint32_t written_bits;
/* Whether the table may have the chain "sent", which a rewrite would leave in place. */
static bool has_sent_chain;

static void put_rule(FILE *out, const struct weft_rule *rule, uint32_t family)
{
	if (!weft_rule_fits_family(rule, family))
		return;
	fputs(ADD_RULE, out);
	if (rule->ifindex)
		fprintf(out, " meta iif %u", rule->ifindex);
	nftables_put_matches(out, rule, family);
	fprintf(out, " counter name " COUNTER_PREFIX "%u", rule->id);
	kernel_put_mark(out,
			(rule->table ? kernel_marks.table_bits : 0) |
				(rule->class_id ? kernel_marks.class_bits : 0),
			(rule->table ? kernel_table_mark(rule->table, true) : 0) |
				(rule->class_id ? kernel_class_mark(rule->class_id) : 0));
	fputs(" return\n", out);
}

int kernel_source_filters_set(const struct backend_source_filter *filters, size_t count)
{
	struct text text;

	shadow.classifier_changed |= count || source_filters;
	free(source_filters);
	source_filters = NULL;
	if (!count)
		return 0;
	text_open(&text);
	for (const struct backend_source_filter *filter = filters; filter < filters + count;
	     filter++) {
		fprintf(text.file, "add rule " KERNEL_NFT_TABLE " sources %s saddr %s",
			nftables_ip(filter->source.address.family),
			text_of_prefix(&filter->source).text);
		for (size_t i = 0; i < filter->count; i++)
			fprintf(text.file, "%s %u,", i ? "" : " meta iif != {",
				filter->ifindexes[i]);
		fputs(filter->count ? " } drop\n" : " drop\n", text.file);
	}
	source_filters = text_close(&text);
	return 0;
}

static void put_source_filters(FILE *out)
{
	const struct shadow_port *port;
	size_t count = 0;

	fprintf(out, "add chain " KERNEL_NFT_TABLE " sources\n%s", source_filters);
	index_each (&shadow.ports, port)
		if (!port->port_class.skip_rules)
			fprintf(out, "%s %u,",
				count++ ? "" : "add rule " KERNEL_NFT_TABLE " ports meta iif {",
				port->ifindex);
	if (count)
		fputs(" } jump sources\n", out);
}

/* One lookup, ahead of the rules. A map can only jump, so each class's mark has a chain. */
static void put_stations(FILE *out)
{
	const struct backend_station *end = shadow.stations + shadow.station_count, *station;
	bool has_chain[KERNEL_MAX_SLOTS] = { false };

	for (station = shadow.stations; station < end; station++) {
		uint32_t mark = kernel_class_mark(station->class_id);
		uint32_t slot = kernel_mark_number(mark, kernel_marks.class_bits);

		if (has_chain[slot])
			continue;
		has_chain[slot] = true;
		fprintf(out, "add chain " KERNEL_NFT_TABLE " class%x\n", mark);
		fprintf(out, "add rule " KERNEL_NFT_TABLE " class%x", mark);
		kernel_put_mark(out, kernel_marks.class_bits, mark);
		fputc('\n', out);
	}
	fputs(ADD_RULE " meta iif . ether saddr vmap {", out);
	for (station = shadow.stations; station < end; station++) {
		fprintf(out, " %u . ", station->ifindex);
		for (size_t i = 0; i < ETH_ALEN; i++)
			fprintf(out, "%s%02x", i ? ":" : "", station->mac[i]);
		fprintf(out, " : jump class%x,", kernel_class_mark(station->class_id));
	}
	fputs(" }\n", out);
}

static int compare_treatment(const void *left, const void *right)
{
	const struct shadow_port *a = left, *b = right;

	return index_compare_u32(&a->table, &b->table)
		       ?: index_compare_u32(&a->port_class.class_id, &b->port_class.class_id)
				  ?: a->port_class.skip_rules - b->port_class.skip_rules;
}

static bool wants_views(void)
{
	const struct kernel_view *view;

	index_each (&kernel_views, view)
		if (view->wanted)
			return true;
	return false;
}

static void put_ports_like(FILE *out, const struct shadow_port *kind)
{
	const struct shadow_port *port;

	fputs("add rule " KERNEL_NFT_TABLE " ports meta iif {", out);
	index_each (&shadow.ports, port)
		if (!compare_treatment(port, kind))
			fprintf(out, " %u,", port->ifindex);
	fputs(" }", out);
	kernel_put_mark(out, kernel_marks.used, kernel_port_mark(kind));
	if (!kind->port_class.skip_rules && (shadow.rule_count || shadow.station_count))
		fputs(" jump classify", out);
	fputc('\n', out);
}

/* Ports that are treated alike share a rule, so that a wide switch is no slower. */
static void put_ports(FILE *out)
{
	struct index kinds = { .compare = compare_treatment };
	struct shadow_port *port;

	index_each (&shadow.ports, port)
		if (!index_find(&kinds, port))
			index_add(&kinds, port);
	index_each (&kinds, port)
		put_ports_like(out, port);
	index_remove_all(&kinds);
}

/* The marks that a packet can be routed by, as the elements of a set. It may be empty. */
static char *list_marks(void)
{
	const struct kernel_view *view;
	struct text marks;

	text_open(&marks);
	index_each (&kernel_views, view)
		if (view->wanted)
			fprintf(marks.file, " %#x,", view->mark);
	kernel_redirects_put_marks(marks.file);
	return text_close(&marks);
}

/* Begins a rule for the packets that have some of our bits set, but none of our marks. */
static void put_if_not_ours(FILE *out, const char *chain, const char *marks)
{
	fprintf(out, "add rule " KERNEL_NFT_TABLE " %s meta mark & %#x != 0", chain,
		kernel_marks.used);
	if (*marks)
		fprintf(out, " meta mark & %#x != {%s }", kernel_marks.used, marks);
}

static void put_unmark(FILE *out)
{
	kernel_put_mark(out, kernel_marks.used, 0);
	fputc('\n', out);
}

static void put_after_routing(FILE *out, const char *chain, const char *match, const char *marks)
{
	if (!*marks)
		return;
	fprintf(out, "add rule " KERNEL_NFT_TABLE " %s%s meta mark & %#x == {%s }", chain, match,
		kernel_marks.used, marks);
	put_unmark(out);
}

static void put_foreign(FILE *out, const char *marks)
{
	const struct shadow_port *port;

	put_if_not_ours(out, "ports", marks);
	fputs(" goto foreign\n", out);
	if (!shadow.ports.count)
		return;
	fputs("add rule " KERNEL_NFT_TABLE " foreign meta iif {", out);
	index_each (&shadow.ports, port)
		fprintf(out, " %u,", port->ifindex);
	fputs(" } counter name " FOREIGN_COUNTER "\n", out);
}

/* The switch's own VXLAN packets are routed again if a rule gives them a class. */
static void put_tunnels(FILE *out, const char *marks)
{
	char match[sizeof(" udp dport 65535")];

	snprintf(match, sizeof(match), " udp dport %d", WEFT_VXLAN_PORT);
	has_sent_chain = true;
	fputs("add chain " KERNEL_NFT_TABLE
	      " sent { type filter hook postrouting priority -10000; }\n",
	      out);
	fprintf(out, "add rule " KERNEL_NFT_TABLE " own%s goto tunnels\n", match);
	put_if_not_ours(out, "tunnels", marks);
	fputs(" counter name " FOREIGN_COUNTER " accept\nadd rule " KERNEL_NFT_TABLE " tunnels",
	      out);
	kernel_put_mark(out, kernel_marks.used, kernel_table_mark(RT_TABLE_MAIN, false));
	fprintf(out, " jump classify\nadd rule " KERNEL_NFT_TABLE " tunnels meta mark & %#x == 0",
		kernel_marks.class_bits & kernel_marks.used);
	put_unmark(out);
	put_after_routing(out, "sent", match, marks);
}

static void put_chains(FILE *out)
{
	static const char *const chains[] = {
		"classify",
		"foreign",
		"tunnels",
		"ports { type filter hook prerouting priority 10000; }",
		"forwarded { type filter hook forward priority -10000; }",
		"delivered { type filter hook input priority -10000; }",
		"own { type route hook output priority -140; }",
	};

	for (size_t i = 0; i < sizeof(chains) / sizeof(*chains); i++)
		fprintf(out, "add chain " KERNEL_NFT_TABLE " %s\n", chains[i]);
	fputs("add counter " KERNEL_NFT_TABLE " " FOREIGN_COUNTER "\n", out);
}

static char *ruleset(void)
{
	char *marks = list_marks();
	struct text text;
	FILE *out = text_open(&text);

	put_chains(out);
	if (source_filters)
		put_source_filters(out);
	put_foreign(out, marks);
	if (shadow.station_count)
		put_stations(out);
	put_ports(out);
	kernel_redirects_put(out, "ports");
	/* A port's table alone was only for the rules and the redirects to go by. */
	put_if_not_ours(out, "ports", marks);
	put_unmark(out);
	put_after_routing(out, "forwarded", "", marks);
	put_after_routing(out, "delivered", "", marks);
	if (shadow.rule_count)
		put_tunnels(out, marks);
	free(marks);
	for (size_t i = 0; i < shadow.rule_count; i++) {
		fprintf(out, "add counter " KERNEL_NFT_TABLE " " COUNTER_PREFIX "%u\n",
			shadow.rules[i].id);
		put_rule(out, &shadow.rules[i], WEFT_IPV4);
		put_rule(out, &shadow.rules[i], WEFT_IPV6);
	}
	return text_close(&text);
}

/* rule_count if there is none. */
static size_t position_of(const char *counter)
{
	size_t position = 0;

	if (strncmp(counter, COUNTER_PREFIX, strlen(COUNTER_PREFIX)) != 0)
		return shadow.rule_count;
	while (position < shadow.rule_count &&
	       shadow.rules[position].id != strtoul(counter + strlen(COUNTER_PREFIX), NULL, 10))
		position++;
	return position;
}

static void note_if_unused(const char *counter, uint64_t packets, void *commands)
{
	if (position_of(counter) == shadow.rule_count && strcmp(counter, FOREIGN_COUNTER) != 0)
		fprintf(commands, "delete counter " KERNEL_NFT_TABLE " %s\n", counter);
}

static bool is_wanted(void)
{
	return wants_views() || ((source_filters || kernel_redirects_wanted()) && !shadow.bypass);
}

void kernel_ruleset_take_over(void)
{
	struct text elements;

	kernel_redirects_put_elements(text_open(&elements));
	written_bits = kernel_marks.used;
	nftables_replace(&table, is_wanted() ? ruleset() : NULL, text_close(&elements));
	free(elements.data);
}

/*
 * Even an empty hook costs each packet something. But removing one drops the packets in every
 * NFQUEUE of the namespace, so it is done once and not at each rewrite.
 */
static void delete_unused_hook(void)
{
	if (!has_sent_chain || shadow.rule_count)
		return;
	nftables_try("delete chain " KERNEL_NFT_TABLE " sent");
	has_sent_chain = false;
}

bool kernel_ruleset_write(void)
{
	bool wanted = is_wanted();
	struct text commands;

	if (kernel_predecessor_exists())
		return wanted;
	written_bits = kernel_marks.used;
	has_sent_chain &= wanted;
	if (!nftables_write(&table, wanted ? ruleset() : NULL) || !wanted)
		return wanted;
	delete_unused_hook();
	nftables_read_counters(table.name, note_if_unused, text_open(&commands));
	if (*text_close(&commands))
		nftables_try("%s", commands.data);
	free(commands.data);
	return true;
}

static void note_foreign(const char *counter, uint64_t packets, void *foreign)
{
	if (!strcmp(counter, FOREIGN_COUNTER))
		*(uint64_t *)foreign = packets;
}

static void report_foreign_marks(void)
{
	static uint64_t counted, news_until_ns;
	static struct problem clash;
	uint64_t packets = 0;

	problem_clear(&clash);
	if (!wants_views())
		return;
	nftables_read_counters(table.name, note_foreign, &packets);
	if (packets && packets != counted)
		news_until_ns = monotonic_ns() + FOREIGN_NEWS_NS;
	counted = packets;
	if (monotonic_ns() < news_until_ns)
		problem_raise(&clash,
			      "some packets get no class, as other software marks them within %#x: "
			      "give the kernel back end another mark-mask",
			      kernel_marks.used);
}

void kernel_ruleset_audit(void)
{
	/* The probes may have taken another bit. */
	if (written_bits != kernel_marks.used)
		kernel_ruleset_write();
	nftables_audit(&table);
	report_foreign_marks();
}

static void note_packets(const char *counter, uint64_t packets, void *context)
{
	size_t position = position_of(counter);

	if (position < shadow.rule_count)
		rule_packets[position] = packets;
}

/* The shim asks for all of them in turn. */
uint64_t kernel_rule_packets(size_t position)
{
	if (!position) {
		memset(rule_packets, 0, sizeof(rule_packets));
		if (table.ruleset)
			nftables_read_counters(table.name, note_packets, NULL);
	}
	return rule_packets[position];
}
