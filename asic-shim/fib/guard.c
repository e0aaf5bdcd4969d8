// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Linux's ordinary routes know no classes, and lead over an exclusive colour when nothing else is
 * left, as the switch's own sessions need. Packets have many ways to reach those routes. So each
 * one that Linux is about to send by an exclusive port is classified afresh, in an nftables table,
 * and dropped unless its class may use that colour.
 *
 * The table depends on no mark and on no back end. It outlives a shim that is killed, but only
 * until the elements of its set "lease" time out, as nobody then follows the configuration.
 */
#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/fib/guard.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/linux/nftables.h"
#include "asic-shim/linux/nftables_match.h"
#include "daemon/message.h"
#include "daemon/system.h"
#include "daemon/text.h"

#define TABLE "inet " NFTABLES_GUARD
#define ADD_RULE "add rule " TABLE " "
#define REFUSE " goto refuse\n"
/* Ahead of the firewall's mangling, and of the kernel back end's second routing of tunnels. */
#define PRIORITY "-170"

#define MAX_COLORS 1024
/* It is renewed with 5 minutes left, which is as long as any back end outlives its shim. */
#define LEASE_NS (360 * NS_PER_S)
#define RENEWAL_NS (60 * NS_PER_S)
/* So that it has run out when the back end withdraws. Less than any hold time. */
#define LEAVE_EARLY_NS (50 * NS_PER_MS)
/* The shims in a row that may renew it before their first sync. The set "starts" counts them. */
#define MAX_STARTS 3
#define ADD_STARTS "add set " TABLE " starts { type mark; }\n"

static const uint32_t families[] = { WEFT_IPV4, WEFT_IPV6 };

static struct nftables_table table = { .name = NFTABLES_GUARD,
				       .purpose = "to guard the exclusive colors" };
/* NULL unless it has an exclusive colour. */
static Weft__RuleList *list;
static bool stale = true, committed;
/* The back end has all its tables, and so gives each classed tunnel its own colour's port. */
static bool steering;
static uint64_t renewed_ns;
/* For put_subnet(). */
static FILE *subnets;

static bool contains(const uint32_t *values, size_t count, uint32_t value)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] == value)
			return true;
	return false;
}

static bool admits(const Weft__ExclusiveColor *color, uint32_t class_id)
{
	return contains(color->class_ids, color->n_class_ids, class_id);
}

static bool any_admits(uint32_t class_id)
{
	for (size_t i = 0; i < list->n_exclusive_colors; i++)
		if (admits(list->exclusive_colors[i], class_id))
			return true;
	return false;
}

static bool is_guarded(const struct backend_route *route)
{
	if (!list || route->action != BACKEND_ACTION_CONNECTED)
		return false;
	for (size_t i = 0; i < list->n_exclusive_colors; i++)
		if (contains(list->exclusive_colors[i]->ifindexes,
			     list->exclusive_colors[i]->n_ifindexes, route->ifindex))
			return true;
	return false;
}

static void put_subnet(const struct backend_route_key *key, const struct backend_route *route)
{
	if (is_guarded(route))
		fprintf(subnets, ADD_RULE "on_link meta oif %u %s daddr %s accept\n",
			route->ifindex, nftables_ip(key->prefix.address.family),
			text_of_prefix(&key->prefix).text);
}

/* In a VRF, iif is the VRF's device and sdif the port. */
static const char *const ingress_keys[] = { "iif", "sdif" };

/* Gives a verdict on the packets from the ports that skip the rules, or from the other ones. */
static void put_ports(FILE *out, size_t number, bool skip_rules, bool admitted)
{
	for (size_t key = 0; key < 2; key++) {
		size_t count = 0;

		for (size_t i = 0; i < list->n_ports; i++) {
			const Weft__PortClass *port = list->ports[i];

			if (!port->skip_rules == skip_rules ||
			    admits(list->exclusive_colors[number], port->class_id) != admitted)
				continue;
			if (!count++)
				fprintf(out, ADD_RULE "forwarded%zu meta %s {", number,
					ingress_keys[key]);
			fprintf(out, " %u,", port->ifindex);
		}
		if (count)
			fprintf(out, " }%s", admitted ? " accept\n" : REFUSE);
	}
}

/* A rule that gives no class ends the search, and leaves the verdict to the calling chain. */
static const char *verdict_of(const struct weft_rule *rule, const Weft__ExclusiveColor *color)
{
	if (rule->class_id == WEFT_DEFAULT_CLASS || rule->class_id == BACKEND_CLASS_AUTO)
		return " return\n";
	return admits(color, rule->class_id) ? " accept\n" : REFUSE;
}

/* start is the command, up to the rule's own matches. */
static void put_rule(FILE *out, const char *start, const struct weft_rule *rule,
		     const char *verdict)
{
	for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++) {
		if (!weft_rule_fits_family(rule, families[i]))
			continue;
		fputs(start, out);
		nftables_put_matches(out, rule, families[i]);
		fputs(verdict, out);
	}
}

static void put_forwarded(FILE *out, size_t number)
{
	size_t count;
	const struct weft_rule *rules = rules_in_force(&count);
	char start[128];

	for (const struct weft_rule *rule = rules; rule < rules + count; rule++) {
		for (size_t key = 0; key < (rule->ifindex ? 2 : 1); key++) {
			int length = sprintf(start, ADD_RULE "forwarded_rules%zu", number);

			if (rule->ifindex)
				sprintf(start + length, " meta %s %u", ingress_keys[key],
					rule->ifindex);
			put_rule(out, start, rule,
				 verdict_of(rule, list->exclusive_colors[number]));
		}
	}
	put_ports(out, number, true, true);
	fprintf(out, ADD_RULE "forwarded%zu jump on_link\n", number);
	put_ports(out, number, true, false);
	fprintf(out, ADD_RULE "forwarded%zu jump forwarded_rules%zu\n", number, number);
	put_ports(out, number, false, true);
	fprintf(out, ADD_RULE "forwarded%zu" REFUSE, number);
}

/* Whether the rule's tunnels may only be passing, on their way to another exclusive colour. */
static bool may_pass(const struct weft_rule *rule, const Weft__ExclusiveColor *color)
{
	return steering && !admits(color, rule->class_id) && any_admits(rule->class_id);
}

static void put_tunnel_rules(FILE *out, size_t number)
{
	const Weft__ExclusiveColor *color = list->exclusive_colors[number];
	size_t count;
	const struct weft_rule *rules = rules_in_force(&count);
	char start[128], vxlan[sizeof(start) + 32];

	sprintf(start, ADD_RULE "tunnel_rules%zu", number);
	sprintf(vxlan, "%s udp dport %d", start, WEFT_VXLAN_PORT);
	for (const struct weft_rule *rule = rules; rule < rules + count; rule++) {
		if (rule->ifindex)
			continue;
		if (may_pass(rule, color))
			put_rule(out, vxlan, rule, " accept\n");
		put_rule(out, start, rule, verdict_of(rule, color));
	}
}

static void put_tunnels(FILE *out, size_t number)
{
	const Weft__ExclusiveColor *color = list->exclusive_colors[number];

	put_tunnel_rules(out, number);
	fprintf(out, ADD_RULE "tunnel%zu jump on_link\n", number);
	fprintf(out, ADD_RULE "tunnel%zu jump tunnel_rules%zu\n", number, number);
	for (size_t i = 0; i < list->n_own_prefixes; i++) {
		const Weft__ColoredPrefix *own = list->own_prefixes[i];
		bool admitted = contains(own->class_ids, own->n_class_ids, color->class_ids[0]);
		struct weft_prefix prefix;

		weft_prefix_read(&prefix, own->prefix);
		fprintf(out, ADD_RULE "tunnel%zu %s saddr %s%s", number,
			nftables_ip(prefix.address.family), text_of_prefix(&prefix).text,
			admitted ? " accept\n" : REFUSE);
	}
	fprintf(out, ADD_RULE "tunnel%zu" REFUSE, number);
}

/*
 * The switch's own packets come from a process's socket, which has a user, or are the kernel's
 * answers. Anything else that it sends may be someone else's, in a tunnel.
 */
static void put_sent(FILE *out, size_t number)
{
	fprintf(out, ADD_RULE "sent%zu udp dport %d goto tunnel%zu\n", number, WEFT_VXLAN_PORT,
		number);
	fprintf(out, ADD_RULE "sent%zu meta skuid != %u accept\n", number, UINT32_MAX);
	fprintf(out, ADD_RULE "sent%zu meta l4proto { %d, %d, %d, %d } accept\n", number,
		IPPROTO_TCP, IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_IGMP);
	fprintf(out, ADD_RULE "sent%zu goto tunnel%zu\n", number, number);
}

static void put_entry(FILE *out, const char *chain, const char *match, size_t number)
{
	const Weft__ExclusiveColor *color = list->exclusive_colors[number];

	fprintf(out, ADD_RULE "%s%s meta oif {", chain, match);
	for (size_t i = 0; i < color->n_ifindexes; i++)
		fprintf(out, " %u,", color->ifindexes[i]);
	fprintf(out, " } meta nfproto @lease goto %s%zu\n", chain, number);
}

/* A tunnel that was only passing has been routed again by now, unless its class had no route. */
static void put_leaving(FILE *out, size_t number)
{
	size_t count;
	const struct weft_rule *rules = rules_in_force(&count);
	char start[128];

	fprintf(out, "add chain " TABLE " leaving%zu\n", number);
	sprintf(start, ADD_RULE "leaving%zu", number);
	fprintf(out, "%s udp dport != %d accept\n", start, WEFT_VXLAN_PORT);
	fprintf(out, "%s meta l4proto != %d accept\n", start, IPPROTO_UDP);
	fprintf(out, "%s jump on_link\n", start);
	for (const struct weft_rule *rule = rules; rule < rules + count; rule++)
		if (!rule->ifindex)
			put_rule(out, start, rule,
				 may_pass(rule, list->exclusive_colors[number]) ? REFUSE
										: " accept\n");
	/* At this hook, a tunnel's packet counts as coming from its device. */
	put_entry(out, "leaving", " meta iifkind vxlan", number);
	put_entry(out, "leaving", " meta iif 0", number);
}

static void put_color(FILE *out, size_t number)
{
	static const char *const chains[] = { "forwarded", "forwarded_rules", "sent", "tunnel",
					      "tunnel_rules" };

	for (size_t i = 0; i < sizeof(chains) / sizeof(*chains); i++)
		fprintf(out, "add chain " TABLE " %s%zu\n", chains[i], number);
	put_forwarded(out, number);
	put_tunnels(out, number);
	put_sent(out, number);
	put_entry(out, "forwarded", "", number);
	put_entry(out, "sent", "", number);
}

/* For the caller to free. */
static char *lease_for(uint64_t duration_ns)
{
	uint64_t ms = duration_ns / NS_PER_MS;

	return text_format("flush set " TABLE " lease\nadd element " TABLE
			   " lease { ipv4 timeout %" PRIu64 "ms, ipv6 timeout %" PRIu64 "ms }\n",
			   ms, ms);
}

static char *ruleset(void)
{
	char *lease = lease_for(LEASE_NS);
	struct text text;
	FILE *out = text_open(&text);

	fprintf(out, "add set " TABLE " lease { type nf_proto; flags timeout; }\n%s", lease);
	free(lease);
	fputs(ADD_STARTS "flush set " TABLE " starts\n", out);
	fputs("add counter " TABLE " refused\n"
	      "add chain " TABLE " refuse\n"
	      "add rule " TABLE " refuse counter name refused drop\n"
	      "add chain " TABLE " on_link\n"
	      "add chain " TABLE " forwarded { type filter hook forward priority " PRIORITY "; }\n"
	      "add chain " TABLE " sent { type filter hook output priority " PRIORITY "; }\n",
	      out);
	/* An address on the link itself has no other way, and may be an uncoloured host's. */
	subnets = out;
	routes_each(put_subnet);
	for (size_t i = 0; i < list->n_exclusive_colors; i++)
		put_color(out, i);
	if (list->n_exclusive_colors > 1 && !backend->abilities->steers_tunnels_late) {
		fputs("add chain " TABLE
		      " leaving { type filter hook postrouting priority " PRIORITY "; }\n",
		      out);
		for (size_t i = 0; i < list->n_exclusive_colors; i++)
			put_leaving(out, i);
	}
	return text_close(&text);
}

const char *guard_check(const Weft__RuleList *wanted)
{
	struct weft_prefix prefix;

	if (wanted->n_exclusive_colors > MAX_COLORS)
		return "there are more than 1024 exclusive colors";
	for (size_t i = 0; i < wanted->n_exclusive_colors; i++)
		if (!wanted->exclusive_colors[i]->n_class_ids ||
		    !wanted->exclusive_colors[i]->n_ifindexes)
			return "an exclusive color needs a class and a port";
	for (size_t i = 0; i < wanted->n_own_prefixes; i++)
		if (!weft_prefix_read(&prefix, wanted->own_prefixes[i]->prefix))
			return "a colored prefix is malformed";
	return NULL;
}

void guard_define(const Weft__RuleList *wanted)
{
	if (list)
		weft__rule_list__free_unpacked(list, NULL);
	list = wanted->n_exclusive_colors ? message_copy(&wanted->base) : NULL;
	stale = true;
}

void guard_follow_route(const struct backend_route *route)
{
	stale |= is_guarded(route);
}

/* Takes the ruleset, or NULL. */
static void write_table(char *commands)
{
	if (!committed && !commands && nftables_count_rules(table.name))
		nftables_try("delete table " TABLE);
	committed = true;
	nftables_write(&table, commands);
}

/* The last shim's table stays until this one knows all that goes into its own. */
void guard_commit(void)
{
	bool steers = routes_are_complete() && !sets_are_waiting();

	stale |= steers != steering;
	steering = steers;
	if (!stale || (!committed && !routes_are_loaded()))
		return;
	stale = false;
	write_table(list ? ruleset() : NULL);
}

static void renew(uint64_t duration_ns)
{
	char *lease = lease_for(duration_ns);

	if (table.ruleset || (!committed && nftables_guard_has_lease()))
		nftables_try("%s", lease);
	free(lease);
	renewed_ns = monotonic_ns();
}

/* Shims that keep dying early must not keep an outdated table in force for ever. */
void guard_open(void)
{
	size_t starts = nftables_count_elements(table.name, "starts");

	if (starts >= MAX_STARTS || !nftables_guard_has_lease())
		return;
	nftables_try(ADD_STARTS "add element " TABLE " starts { %zu }", starts);
	renew(LEASE_NS);
}

void guard_audit(void)
{
	guard_commit();
	nftables_audit(&table);
	if (committed && monotonic_ns() >= renewed_ns + RENEWAL_NS)
		renew(LEASE_NS);
}

void guard_leave(uint64_t duration_ns)
{
	renew(duration_ns - LEAVE_EARLY_NS);
}

void guard_close(void)
{
	guard_define(&(Weft__RuleList)WEFT__RULE_LIST__INIT);
	write_table(NULL);
	nftables_close();
}

static void add_refused(const char *counter, uint64_t packets, void *status)
{
	((Weft__ShimStatus *)status)->dropped_packets += packets;
}

void guard_report(struct report *report)
{
	if (table.ruleset)
		nftables_read_counters(table.name, add_refused, &report->status);
	if (!table.refused.standing)
		return;
	/* Some back ends list it among their own. */
	for (size_t i = 0; i < report->status.n_problems; i++)
		if (!strcmp(report->problems[i], table.refused.text))
			return;
	report_finding(report, WEFT_BACKEND_FAILED, NULL, "%s", table.refused.text);
}
