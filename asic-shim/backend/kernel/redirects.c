// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A redirect is an element of an nftables map, with a counter. Its key is the flow and the mark
 * that the rules gave it, and it leads to a chain that sets the mark of a policy route.
 *
 * When a RoCE flow is forced to move, a second element keeps it on its former next hop until its
 * message ends.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/kernel/handover.h"
#include "asic-shim/backend/kernel/redirect_maps.h"
#include "core/roce.h"
#include "daemon/system.h"
#include "daemon/text.h"

/* For each of its table's marks: one to its next hop, and one to its former next hop. */
#define ELEMENTS (2 * KERNEL_MARKS_PER_TABLE)

struct element {
	struct nftables_key key;
	const struct kernel_map *map;
	struct kernel_policy_route *route; /* NULL while it is not in the map */
	struct backend_counter counted;
	bool listed; /* by the kernel, when we last asked */
	struct redirect *redirect;
};

struct redirect {
	struct backend_redirect wanted;
	bool removed;
	uint64_t bytes;
	struct weft_nexthop former;
	uint64_t former_until_ns; /* 0 unless it may still be on that */
	struct element elements[ELEMENTS];
};

/* It sets the mark of a policy route, whose next hop is on that port. */
struct chain {
	uint32_t mark, ifindex;
};

/* What an element should be. */
struct plan {
	const struct kernel_map *map;
	uint32_t mark;
	struct kernel_policy_route *route;
};

static int compare_elements(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct element, route));
}

static struct index redirects = { .compare = index_compare_u64 };
static struct index changed = { .compare = index_compare_u64 };
static struct index elements = { .compare = compare_elements };
static size_t removed_count;
/* A bit for each map that the ruleset has, and its chains by mark. Audits prune both. */
static uint32_t maps_in_use;
static struct index chains = { .compare = index_compare_u32 };
static bool out_of_step;
static struct problem refused;

static void touch(struct redirect *redirect)
{
	if (!index_find(&changed, redirect))
		index_add(&changed, redirect);
}

/* A flow that may still be waiting has no one former next hop, so it moves at once. */
static void note_former(struct redirect *redirect, const struct backend_redirect *wanted)
{
	bool may_finish = wanted->deadline_ns && kernel_map_of(&wanted->key, true) &&
			  !redirect->removed && redirect->wanted.nexthop.ifindex &&
			  monotonic_ns() >= redirect->former_until_ns;

	redirect->former = redirect->wanted.nexthop;
	redirect->former_until_ns =
		may_finish ? monotonic_ns() + WEFT_ROCE_MESSAGE_WAIT_MS * NS_PER_MS : 0;
}

int kernel_redirect_set(const struct backend_redirect *wanted)
{
	struct redirect *redirect = index_find(&redirects, &wanted->id);

	if (!kernel_map_of(&wanted->key, false) || !wanted->nexthop.ifindex ||
	    wanted->nexthop.gateway.family < wanted->key.destination.family)
		return -EINVAL;
	if ((!redirect || redirect->removed) &&
	    redirects.count - removed_count >= KERNEL_MAX_REDIRECTS)
		return -ENOSPC;
	redirect = index_find_or_add(&redirects, &wanted->id, struct redirect);
	note_former(redirect, wanted);
	removed_count -= redirect->removed;
	redirect->removed = false;
	redirect->wanted = *wanted;
	touch(redirect);
	return 0;
}

void kernel_redirect_remove(uint64_t id)
{
	struct redirect *redirect = index_find(&redirects, &id);

	if (!redirect || redirect->removed)
		return;
	redirect->removed = true;
	removed_count++;
	touch(redirect);
}

bool kernel_redirects_wanted(void)
{
	return maps_in_use;
}

#define CHAIN_FORMAT "to_%08x"

void kernel_redirects_put(FILE *out, const char *chain)
{
	const struct chain *to;

	index_each (&chains, to) {
		fprintf(out, "add chain " KERNEL_NFT_TABLE " " CHAIN_FORMAT "\n", to->mark);
		/* A packet from that port would skip the mark's ip rules, and lose its class. */
		fprintf(out, "add rule " KERNEL_NFT_TABLE " " CHAIN_FORMAT " meta iif != %u",
			to->mark, to->ifindex);
		kernel_put_mark(out, kernel_marks.used, to->mark);
		fputc('\n', out);
	}
	for (size_t i = 0; i < KERNEL_MAPS; i++)
		if (maps_in_use & 1U << i)
			kernel_map_put(out, chain, &kernel_maps[i]);
}

void kernel_redirects_put_marks(FILE *out)
{
	const struct chain *chain;

	index_each (&chains, chain)
		fprintf(out, " %#x,", chain->mark);
}

void kernel_redirects_put_elements(FILE *out)
{
	const struct element *element;

	index_each (&elements, element) {
		kernel_map_put_key(out, element->map, &element->redirect->wanted.key,
				   element->key.words[0]);
		fprintf(out, " : goto " CHAIN_FORMAT " }\n", element->route->mark);
	}
}

/* It holds the route, which is NULL if the rules give no packet this table and class. */
static struct plan plan_of(const struct redirect *redirect, int element)
{
	bool chosen_by_rule = element % KERNEL_MARKS_PER_TABLE;
	bool former = element >= KERNEL_MARKS_PER_TABLE;
	const struct backend_redirect *wanted = &redirect->wanted;
	uint32_t table_mark = kernel_table_mark(wanted->table, chosen_by_rule);
	uint32_t class_mark = kernel_class_mark(wanted->class_id), mark = table_mark | class_mark;
	struct kernel_policy_key key = { .nexthop = former ? redirect->former : wanted->nexthop };

	if (redirect->removed || (former && !redirect->former_until_ns) || !table_mark ||
	    (wanted->class_id && !class_mark) || (class_mark && !index_find(&kernel_views, &mark)))
		return (struct plan){ .map = kernel_map_of(&wanted->key, false) };
	key.fallback.class_table = class_mark ? kernel_table_of_mark(mark) : 0;
	key.fallback.tenant_table = chosen_by_rule ? wanted->table : 0;
	key.fallback.priority = kernel_priority_of(wanted->table, chosen_by_rule, false);
	return (struct plan){ kernel_map_of(&wanted->key, former), mark,
			      kernel_policy_route_hold(&key) };
}

/* Returns whether the ruleset lacks the map or the chain. */
static bool need(const struct kernel_map *map, const struct kernel_policy_route *route)
{
	bool lacks_map = !(maps_in_use & 1U << (map - kernel_maps));
	struct chain *chain;

	maps_in_use |= 1U << (map - kernel_maps);
	if (index_find(&chains, &route->mark))
		return lacks_map;
	chain = must_calloc(1, sizeof(*chain));
	*chain = (struct chain){ route->mark, route->key.nexthop.ifindex };
	index_add(&chains, chain);
	return true;
}

static void forget(struct element *element)
{
	index_remove(&elements, element);
	kernel_policy_route_release(element->route);
	element->route = NULL;
}

static void write_element(struct redirect *redirect, struct element *element, struct plan plan)
{
	struct element new = { .key = kernel_map_key(plan.map, &redirect->wanted.key, plan.mark),
			       .map = plan.map,
			       .route = plan.route,
			       .redirect = redirect };
	char chain[sizeof("to_00000000")];

	if (element->route == new.route && !compare_elements(element, &new)) {
		kernel_policy_route_release(new.route);
		return;
	}
	if (element->route) {
		nftables_delete_element(NFTABLES_CLASSES, element->map->name, &element->key);
		forget(element);
	}
	/* Two ids for one flow: the second waits until the first has gone. */
	if (!new.route || index_find(&elements, &new)) {
		kernel_policy_route_release(new.route);
		return;
	}
	*element = new;
	index_add(&elements, element);
	snprintf(chain, sizeof(chain), CHAIN_FORMAT, new.route->mark);
	if (kernel_predecessor_exists())
		return;
	nftables_add_element(NFTABLES_CLASSES, new.map->name, &new.key, chain);
	if (new.map->guard)
		nftables_add_element(NFTABLES_CLASSES, new.map->guard, &new.key, NULL);
}

static void commit(void)
{
	if (!nftables_commit())
		return;
	/* The first failure may only mean that someone has flushed the table. */
	if (out_of_step)
		problem_raise(&refused, "nftables refuses a redirect: %s", netlink_reason());
	out_of_step = true;
}

static void free_if_removed(struct redirect *redirect)
{
	if (!redirect->removed)
		return;
	index_delete(&redirects, redirect);
	removed_count--;
}

static void write_notes(void)
{
	const struct redirect *redirect;
	uint32_t count = 0;

	index_each (&redirects, redirect)
		if (!redirect->removed)
			kernel_notes->redirects[count++] = redirect->wanted;
	kernel_notes->redirect_count = count;
}

/* The chains must be there before the elements that lead to them. */
static void write_changes(void)
{
	struct plan(*plans)[ELEMENTS] = must_calloc(changed.count, sizeof(*plans));
	struct redirect *redirect;
	bool lacking = false;
	size_t at = 0;

	index_each (&changed, redirect) {
		for (int i = 0; i < ELEMENTS; i++) {
			plans[at][i] = plan_of(redirect, i);
			if (plans[at][i].route)
				lacking |= need(plans[at][i].map, plans[at][i].route);
		}
		at++;
	}
	if (lacking)
		kernel_ruleset_write();
	at = 0;
	index_each (&changed, redirect) {
		for (int i = 0; i < ELEMENTS; i++)
			write_element(redirect, &redirect->elements[i], plans[at][i]);
		at++;
		index_remove(&changed, redirect);
		free_if_removed(redirect);
		if (nftables_is_full())
			commit();
	}
	commit();
	write_notes();
	free(plans);
}

/* Writing a former next hop again would send back a flow that has left it. */
static void touch_all(void)
{
	struct redirect *redirect;

	index_each (&redirects, redirect) {
		redirect->former_until_ns = 0;
		touch(redirect);
	}
}

static void forget_all(void)
{
	struct element *element;

	index_each (&elements, element)
		forget(element);
	touch_all();
}

/* What the maps hold is not known, and a redirect that has been removed must not stay. */
static void start_afresh(void)
{
	problem_clear(&refused);
	kernel_ruleset_audit();
	for (size_t i = 0; i < KERNEL_MAPS; i++)
		if (maps_in_use & 1U << i)
			nftables_delete_element(NFTABLES_CLASSES, kernel_maps[i].name, NULL);
	forget_all();
	write_changes();
	out_of_step = refused.standing;
}

void kernel_redirects_write(bool marks_changed)
{
	/* The table has gone, with all that was in it. */
	if (marks_changed && shadow.bypass) {
		forget_all();
		maps_in_use = 0;
	} else if (marks_changed) {
		touch_all();
	}
	if (changed.count)
		write_changes();
	if (out_of_step && !refused.standing)
		start_afresh();
}

static void read_element(const struct nftables_key *key, struct backend_counter counter, void *map)
{
	struct element *element =
		index_find(&elements, &(struct element){ .key = *key, .map = map });
	const struct backend_redirect *wanted;
	struct backend_counter more = counter;

	if (!element)
		return;
	if (counter.bytes >= element->counted.bytes && counter.packets >= element->counted.packets)
		more = (struct backend_counter){ counter.packets - element->counted.packets,
						 counter.bytes - element->counted.bytes };
	wanted = &element->redirect->wanted;
	element->redirect->bytes += kernel_frame_bytes(
		wanted->nexthop.ifindex, element->map->family, wanted->key.protocol, more);
	element->counted = counter;
	element->listed = true;
}

/* Returns whether every element is there. */
static bool read_maps(void)
{
	struct element *element;
	bool whole = true;

	index_each (&elements, element)
		element->listed = false;
	for (size_t i = 0; i < KERNEL_MAPS && elements.count; i++)
		if (maps_in_use & 1U << i)
			nftables_read_elements(NFTABLES_CLASSES, kernel_maps[i].name, read_element,
					       (void *)&kernel_maps[i]);
	index_each (&elements, element)
		whole &= element->listed;
	return whole;
}

static bool is_in_force(const struct redirect *redirect)
{
	for (int i = 0; i < KERNEL_MARKS_PER_TABLE; i++) {
		const struct element *element = &redirect->elements[i];

		if (element->route && element->route->installed && element->listed)
			return !redirect->removed;
	}
	return false;
}

void kernel_redirects_read(void (*take)(const struct backend_redirect_counter *counter))
{
	const struct redirect *redirect;

	read_maps();
	index_each (&redirects, redirect)
		if (is_in_force(redirect))
			take(&(struct backend_redirect_counter){ redirect->wanted.id,
								 redirect->bytes });
}

const struct weft_nexthop *kernel_redirect_find(const struct weft_flow *flow,
						struct shadow_choice choice)
{
	struct weft_flow_key key = { .source = flow->source,
				     .destination = flow->destination,
				     .source_port = flow->source_port,
				     .dest_port = flow->dest_port,
				     .protocol = flow->protocol };
	const struct kernel_map *map = kernel_map_of(&key, false);
	uint32_t class_mark = kernel_class_mark(choice.class_id);

	for (int i = 0; i < KERNEL_MARKS_PER_TABLE && map; i++) {
		struct element wanted = {
			.key = kernel_map_key(map, &key,
					      kernel_table_mark(choice.table, i) | class_mark),
			.map = map,
		};
		const struct element *element = index_find(&elements, &wanted);

		if (element && element->route->installed)
			return &element->route->key.nexthop;
	}
	return NULL;
}

/* Each lookup costs every packet, so a map that is empty leaves the ruleset. */
static void prune(void)
{
	struct index unused = chains;
	uint32_t had_maps = maps_in_use;
	struct chain *chain;
	const struct element *element;
	struct text commands;
	FILE *out = text_open(&commands);

	chains = (struct index){ .compare = index_compare_u32 };
	maps_in_use = 0;
	index_each (&elements, element)
		need(element->map, element->route);
	for (size_t i = 0; i < KERNEL_MAPS; i++)
		if (had_maps & ~maps_in_use & 1U << i)
			kernel_map_put_deletion(out, &kernel_maps[i]);
	index_each (&unused, chain) {
		if (!index_find(&chains, chain))
			fprintf(out, "delete chain " KERNEL_NFT_TABLE " " CHAIN_FORMAT "\n",
				chain->mark);
		index_delete(&unused, chain);
	}
	if (*text_close(&commands) && kernel_ruleset_write())
		nftables_try("%s", commands.data);
	free(commands.data);
}

void kernel_redirects_audit(void)
{
	struct redirect *redirect;

	if (!read_maps() || out_of_step) {
		out_of_step = true;
		start_afresh();
	}
	index_each (&redirects, redirect) {
		if (redirect->former_until_ns && monotonic_ns() >= redirect->former_until_ns) {
			redirect->former_until_ns = 0;
			touch(redirect);
		}
		if (!is_in_force(redirect))
			touch(redirect);
	}
	kernel_redirects_write(false);
	prune();
}
