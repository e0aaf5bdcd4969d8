// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/static/kernel_rules.h"
#include "bgpd-plugin/config/tenants.h"
#include "bgpd-plugin/static/ingress.h"

/* After the kernel's rule for VRFs, at 1000. */
enum priority {
	LOCAL = 1999, /* the kernel's own rule is often moved to the end, for the sake of VRFs */
	OURS_TO_A_TENANT,
	OURS,	     /* even from a gateway's address that lies in a tenant's source */
	FROM_UPLINK, /* delivered by destination */
	FROM_A_TENANT,
	OUT_OF_A_TENANT, /* what its table has no route for */
	FORGED,		 /* an ICMP error would carry its payload into the tenant */
	TO_A_TENANT,
};

#define LOCAL_TABLE 255

DEFINE_MTYPE_STATIC(WEFT, WEFT_KERNEL_RULE, "Weft kernel rules");

struct rule {
	enum priority priority;
	uint32_t table;
	struct weft_prefix prefix; /* of length 0 to match only its family */
	char port[IFNAMSIZ];
	/* These point into the rule, so they are filled in once the list has stopped growing. */
	Weft__KernelRule message;
	Weft__Prefix prefix_message;
};

struct rules {
	size_t count;
	struct rule *at;
};

static void add(struct rules *rules, enum priority priority, const char *port,
		const struct weft_prefix *prefix, uint32_t table)
{
	struct rule *rule;

	rules->at = XREALLOC(MTYPE_WEFT_KERNEL_RULE, rules->at, (rules->count + 1) * sizeof(*rule));
	rule = &rules->at[rules->count++];
	*rule = (struct rule){ priority, table, *prefix };
	strlcpy(rule->port, port, sizeof(rule->port));
}

static void list_ingresses(struct rules *rules)
{
	const struct weft_subnets ingresses = weft_ingresses();

	for (size_t i = 0; i < ingresses.count; i++) {
		const struct interface *port =
			if_lookup_by_index(ingresses.at[i].ifindex, VRF_DEFAULT);
		const struct weft_prefix *source = &ingresses.at[i].prefix;
		const struct weft_tenant *tenant = weft_tenant_of_source(source);

		if (!port || !tenant)
			continue;
		add(rules, FROM_A_TENANT, port->name, source, weft_tenant_place(tenant).table);
		add(rules, OUT_OF_A_TENANT, port->name, source, WEFT_CLOSED_TABLE);
	}
}

static void list_wanted(struct rules *rules, const struct weft_static_config *statics)
{
	static const struct weft_prefix families[] = { { .address.family = WEFT_IPV4 },
						       { .address.family = WEFT_IPV6 } };

	for (size_t i = 0; i < array_size(families); i++) {
		add(rules, LOCAL, "", &families[i], LOCAL_TABLE);
		add(rules, OURS, "lo", &families[i], WEFT_MAIN_TABLE);
		for (size_t j = 0; j < statics->uplink_count; j++)
			add(rules, FROM_UPLINK, statics->uplinks[j], &families[i], WEFT_MAIN_TABLE);
	}
	for (size_t i = 0; i < statics->tenant_count; i++) {
		const struct weft_tenant *tenant = &statics->tenants[i];
		uint32_t table = weft_tenant_place(tenant).table;

		for (size_t j = 0; j < tenant->source_count; j++) {
			add(rules, OURS_TO_A_TENANT, "lo", &tenant->sources[j], table);
			add(rules, FORGED, "", &tenant->sources[j], WEFT_CLOSED_TABLE);
			add(rules, TO_A_TENANT, "", &tenant->sources[j], WEFT_CLOSED_TABLE);
		}
	}
	list_ingresses(rules);
}

static Weft__KernelRule *put_rule(struct rule *rule)
{
	Weft__KernelRule *message = &rule->message;

	weft__kernel_rule__init(message);
	rule->prefix_message = weft_prefix_message(&rule->prefix);
	message->priority = rule->priority;
	/* That table's routes go when bgpd does. */
	message->table = rule->table == WEFT_CLOSED_TABLE ? 0 : rule->table;
	message->prefix = &rule->prefix_message;
	message->by_source = rule->priority >= FROM_A_TENANT && rule->priority <= FORGED;
	message->port = rule->port;
	message->blackhole = rule->priority == FORGED;
	message->exempt = rule->priority == OURS || rule->priority == FROM_UPLINK;
	return message;
}

ProtobufCBinaryData weft_kernel_rules_pack(void)
{
	const struct weft_static_config *statics = weft_static_config();
	Weft__KernelRuleList list = WEFT__KERNEL_RULE_LIST__INIT;
	Weft__Change change = WEFT__CHANGE__INIT;
	struct rules wanted = { 0 };
	ProtobufCBinaryData packed;

	if (statics->tenant_count)
		list_wanted(&wanted, statics);
	list.rules = XMALLOC(MTYPE_TMP, (wanted.count + 1) * sizeof(Weft__KernelRule *));
	list.n_rules = wanted.count;
	for (size_t i = 0; i < wanted.count; i++)
		list.rules[i] = put_rule(&wanted.at[i]);

	change.object_case = WEFT__CHANGE__OBJECT_KERNEL_RULES;
	change.kernel_rules = &list;
	packed = weft_message_pack(&change.base);
	XFREE(MTYPE_TMP, list.rules);
	XFREE(MTYPE_WEFT_KERNEL_RULE, wanted.at);
	return packed;
}
