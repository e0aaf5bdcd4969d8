// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <linux/rtnetlink.h>

#include "asic-shim/fib/guard.h"
#include "asic-shim/fib/port_classes.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/source_filters.h"
#include "asic-shim/fib/stations.h"
#include "asic-shim/linux/fdb.h"
#include "core/rules.h"
#include "daemon/message.h"

#define DSCP_MAX 63
#define VNI_MAX 0xffffff

static struct weft_rule rules[WEFT_MAX_RULES];
static size_t rule_count;
/* For a back end without a flow table: the class that stands in for each `color auto`. */
static uint32_t stand_ins[WEFT_MAX_RULES];
static bool stale;
/* Why the list in force is not the last one sent. */
static const char *refusal;
static const char backend_refused[] = "the back end refused the rules";
/* That list, if it is worth trying again. */
static Weft__RuleList *refused;

static bool read_pattern(struct weft_masked_address *pattern, const Weft__Prefix *message)
{
	struct weft_prefix prefix;

	if (!message)
		return true;
	if (!weft_prefix_read(&prefix, message))
		return false;
	*pattern = weft_masked_from_prefix(&prefix);
	return true;
}

static bool read_number(struct weft_rule *rule, enum weft_field field, uint32_t *value,
			const Weft__Number *message, uint32_t max)
{
	if (!message)
		return true;
	rule->fields |= field;
	*value = message->value;
	return *value <= max;
}

static bool read_range(struct weft_rule *rule, enum weft_field field, struct weft_range *range,
		       const Weft__Range *message, uint32_t max)
{
	if (!message)
		return true;
	rule->fields |= field;
	*range = (struct weft_range){ message->low, message->high };
	return range->low <= range->high && range->high <= max;
}

static const char *read_rule(struct weft_rule *rule, const Weft__Rule *message)
{
	*rule = (struct weft_rule){
		.id = message->id,
		.ifindex = message->ifindex,
		.table = message->table,
		.class_id = message->automatic ? BACKEND_CLASS_AUTO : message->class_id,
	};
	if (!read_pattern(&rule->source, message->source) ||
	    !read_pattern(&rule->destination, message->destination))
		return "a rule has a malformed prefix";
	if (!read_number(rule, WEFT_FIELD_DSCP, &rule->dscp, message->dscp, DSCP_MAX))
		return "a rule's DSCP is over 63";
	if (!read_number(rule, WEFT_FIELD_VNI, &rule->vni, message->vni, VNI_MAX))
		return "a rule's VNI is over 24 bits";
	if (!read_range(rule, WEFT_FIELD_UDP_PORT, &rule->udp_source_port, message->udp_source_port,
			UINT16_MAX))
		return "a rule's port range is backwards or over 65535";
	if (!read_range(rule, WEFT_FIELD_DEST_QP, &rule->dest_qp, message->dest_qp, WEFT_QP_MAX) ||
	    !read_range(rule, WEFT_FIELD_SOURCE_QP, &rule->source_qp, message->source_qp,
			WEFT_QP_MAX))
		return "a rule's QP range is backwards or over 24 bits";
	return NULL;
}

static int program(const struct weft_rule *wanted, size_t count, const uint32_t *class_ids)
{
	static struct weft_rule given[WEFT_MAX_RULES];

	for (size_t i = 0; i < count; i++) {
		given[i] = wanted[i];
		if (given[i].class_id == BACKEND_CLASS_AUTO && !backend->flows)
			given[i].class_id = class_ids[i];
	}
	return backend->rules_set(given, count);
}

static const char *replace_rules(Weft__Rule *const *messages, size_t count)
{
	struct weft_rule wanted[WEFT_MAX_RULES];
	uint32_t class_ids[WEFT_MAX_RULES] = { WEFT_DEFAULT_CLASS };

	if (count > WEFT_MAX_RULES)
		return "there are more than 256 rules";
	for (size_t i = 0; i < count; i++) {
		const char *reason = read_rule(&wanted[i], messages[i]);

		if (reason)
			return reason;
	}
	if (count == rule_count && (!count || !memcmp(wanted, rules, count * sizeof(*rules))))
		return NULL;
	for (size_t i = 0; i < count; i++)
		for (size_t old = 0; old < rule_count; old++)
			if (weft_rule_choice(rules[old].id) == weft_rule_choice(wanted[i].id) &&
			    rules[old].table == wanted[i].table)
				class_ids[i] = stand_ins[old];
	if (program(wanted, count, class_ids))
		return backend_refused;
	memcpy(stand_ins, class_ids, sizeof(stand_ins));
	memcpy(rules, wanted, count * sizeof(*rules));
	rule_count = count;
	return NULL;
}

/* NULL for the empty list. */
static const char *replace(const Weft__RuleList *list)
{
	static const Weft__RuleList empty = WEFT__RULE_LIST__INIT;
	const char *reason;

	if (!list)
		list = &empty;
	reason = port_classes_check(list->ports, list->n_ports) ?: guard_check(list);
	if (!reason)
		reason = source_filters_check(list->source_filters, list->n_source_filters);
	if (!reason)
		reason = replace_rules(list->rules, list->n_rules);
	if (reason)
		return reason;
	port_classes_replace(list->ports, list->n_ports);
	ports_follow_classes();
	guard_define(list);
	return source_filters_replace(list->source_filters, list->n_source_filters)
		       ? NULL
		       : backend_refused;
}

const char *rules_apply(const Weft__RuleList *message, bool remove)
{
	stale = false;
	refusal = replace(remove ? NULL : message);
	if (refused)
		weft__rule_list__free_unpacked(refused, NULL);
	refused = refusal == backend_refused && !remove ? message_copy(&message->base) : NULL;
	return refusal;
}

void rules_retry(void)
{
	if (refusal == backend_refused)
		refusal = replace(refused);
}

void rules_mark_stale(void)
{
	stale = true;
}

void rules_sweep(void)
{
	if (stale)
		rules_apply(NULL, true);
}

void rules_report(struct report *report)
{
	Weft__ShimStatus *status = &report->status;

	report->rules.used = rule_count;
	report->rules.limit = WEFT_MAX_RULES;
	status->n_rule_states = rule_count;
	status->rule_states = report_alloc(report, rule_count, sizeof(*status->rule_states));
	for (size_t i = 0; i < rule_count; i++) {
		status->rule_states[i] =
			report_new(report, Weft__RuleState, WEFT__RULE_STATE__INIT);
		status->rule_states[i]->id = rules[i].id;
		status->rule_states[i]->packets = backend->rule_packets(i);
	}
	source_filters_report(report);
	if (refusal)
		report_finding(report, WEFT_NOT_PROGRAMMED, NULL,
			       "the previous rules are still in force: %s", refusal);
}

const struct weft_rule *rules_in_force(size_t *count)
{
	*count = rule_count;
	return rules;
}

uint32_t rules_table_of(const struct weft_rule *rule)
{
	return rule->table ?: RT_TABLE_MAIN;
}

bool rules_have_automatic(void)
{
	for (size_t i = 0; i < rule_count; i++)
		if (rules[i].class_id == BACKEND_CLASS_AUTO)
			return true;
	return false;
}

bool rules_class_is_automatic(uint32_t sequence, uint32_t table)
{
	for (size_t i = 0; i < rule_count; i++)
		if (weft_rule_choice(rules[i].id) == sequence && rules_table_of(&rules[i]) == table)
			return rules[i].class_id == BACKEND_CLASS_AUTO;
	return false;
}

bool rules_set_stand_ins(uint32_t (*class_for)(uint32_t sequence, uint32_t table))
{
	uint32_t class_ids[WEFT_MAX_RULES] = { WEFT_DEFAULT_CLASS };

	for (size_t i = 0; i < rule_count; i++)
		if (rules[i].class_id == BACKEND_CLASS_AUTO)
			class_ids[i] =
				class_for(weft_rule_choice(rules[i].id), rules_table_of(&rules[i]));
	if (!memcmp(class_ids, stand_ins, sizeof(stand_ins)) ||
	    program(rules, rule_count, class_ids))
		return false;
	memcpy(stand_ins, class_ids, sizeof(stand_ins));
	return true;
}

struct rules_match rules_match(const struct weft_flow *packet, uint32_t table)
{
	struct backend_port_class port = port_classes_find(packet->ifindex);
	uint32_t member = fdb_member_of(&(struct weft_nexthop){ packet->ifindex, packet->source });
	uint32_t own_class_id = port.class_id ?: stations_class(packet->ifindex, member);
	struct rules_match match = { .table = table, .class_id = own_class_id };

	for (size_t i = 0; i < rule_count && !port.skip_rules; i++) {
		if (!weft_rule_matches(&rules[i], packet))
			continue;
		match.sequence = weft_rule_choice(rules[i].id);
		match.table = rules[i].table ?: table;
		match.automatic = rules[i].class_id == BACKEND_CLASS_AUTO;
		match.class_id =
			(match.automatic ? stand_ins[i] : rules[i].class_id) ?: own_class_id;
		break;
	}
	return match;
}
