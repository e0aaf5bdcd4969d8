// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/queue.h>

#include "asic-shim/backend/backend.h"
#include "asic-shim/backend/repairs.h"
#include "asic-shim/fib/guard.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/sets.h"
#include "daemon/index.h"
#include "daemon/system.h"

struct route {
	struct backend_route_key key;
	struct backend_route wanted;
	uint32_t stand_in; /* the path set that it is stored with, if that is another, or 0 */
	TAILQ_ENTRY(route) link;
	bool stored; /* in some version: the wanted one, unless it is waiting */
	bool waiting;
	bool stale;
};

const char routes_no_room[] = "the route table is full";

static int compare_keys(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct backend_route_key));
}

static struct index routes = { .compare = compare_keys };
static struct index waiting = { .compare = compare_keys };
static struct index with_stand_in = { .compare = compare_keys };
/* Every route is in this queue, and the next to be audited is first. */
static TAILQ_HEAD(, route) audit_queue = TAILQ_HEAD_INITIALIZER(audit_queue);
static size_t stored_count, path_set_count;
static uint64_t writes;
/* The first sync fills an empty table, in no useful order. */
static bool loading, loaded;

bool routes_are_complete(void)
{
	return !loading && !waiting.count;
}

static void update_bypass(void)
{
	backend->set_bypass(!routes_are_complete());
}

static void set_waiting(struct route *route, bool waits)
{
	if (route->waiting == waits)
		return;
	route->waiting = waits;
	if (!waits) {
		index_remove(&waiting, route);
		return;
	}
	if (!waiting.count)
		log_line("%s: leaving all traffic to the kernel", routes_no_room);
	index_add(&waiting, route);
	update_bypass();
}

static void set_stand_in(struct route *route, uint32_t id)
{
	uint32_t old = route->stand_in;

	route->stand_in = id;
	if (id)
		sets_hold(id);
	if (old)
		sets_release(old);
	if (id && !old)
		index_add(&with_stand_in, route);
	else if (old && !id)
		index_remove(&with_stand_in, route);
}

static bool store(struct route *route)
{
	bool room = route->stored || stored_count < backend_config.max_routes, done;
	struct backend_route stored = route->wanted;

	stored.path_set = sets_serving_id(stored.path_set);
	done = room && !backend->route_set(&route->key, &stored);
	if (done) {
		set_stand_in(route,
			     stored.path_set == route->wanted.path_set ? 0 : stored.path_set);
		stored_count += !route->stored;
		route->stored = true;
		writes++;
	}
	set_waiting(route, !done);
	return done;
}

static void forget(struct route *route)
{
	if (route->stored) {
		backend->route_remove(&route->key);
		stored_count--;
		writes++;
	}
	if (route->wanted.path_set)
		sets_release(route->wanted.path_set);
	set_stand_in(route, 0);
	path_set_count -= route->wanted.path_set != 0;
	guard_follow_route(&route->wanted);
	set_waiting(route, false);
	TAILQ_REMOVE(&audit_queue, route, link);
	index_delete(&routes, route);
}

static bool read_key(struct backend_route_key *key, const Weft__Route *message)
{
	key->table = message->table;
	return key->table && weft_prefix_read(&key->prefix, message->prefix);
}

static const char *read_action(struct backend_route *route, const struct backend_route_key *key,
			       const Weft__Route *message)
{
	*route = (struct backend_route){ .action = message->action };
	switch (message->action) {
	case WEFT__ACTION__ACTION_PATH_SET:
		route->path_set = message->path_set;
		if (message->source.len && (!weft_address_read(&route->source, message->source) ||
					    route->source.family != key->prefix.address.family))
			return "the route's source is not an address of its family";
		return route->path_set ? NULL : "the route names no path set";
	case WEFT__ACTION__ACTION_CONNECTED:
		route->ifindex = message->ifindex;
		return route->ifindex ? NULL : "a connected route needs an ifindex";
	case WEFT__ACTION__ACTION_KERNEL:
	case WEFT__ACTION__ACTION_DROP:
		return NULL;
	default:
		return "the route's action is unknown";
	}
}

const char *routes_apply(const Weft__Route *message, bool remove)
{
	struct backend_route wanted, old;
	struct backend_route_key key;
	struct route *route;
	const char *reason;

	if (!read_key(&key, message))
		return "a route needs a table and a well-formed prefix";
	route = index_find(&routes, &key);
	if (remove) {
		if (route)
			forget(route);
		return NULL;
	}
	reason = read_action(&wanted, &key, message);
	if (reason)
		return reason;

	if (!route) {
		route = must_calloc(1, sizeof(*route));
		route->key = key;
		index_add(&routes, route);
		TAILQ_INSERT_TAIL(&audit_queue, route, link);
	}
	route->stale = false;
	old = route->wanted;
	if (route->stored && !route->waiting && !memcmp(&old, &wanted, sizeof(old)))
		return NULL;

	route->wanted = wanted;
	guard_follow_route(&old);
	guard_follow_route(&wanted);
	path_set_count += (wanted.path_set != 0) - (old.path_set != 0);
	if (wanted.path_set)
		sets_hold(wanted.path_set);
	reason = store(route) ? NULL : routes_no_room;
	if (old.path_set)
		sets_release(old.path_set);
	return reason;
}

bool routes_is_waiting(const Weft__Route *message)
{
	struct backend_route_key key;

	return read_key(&key, message) && index_find(&waiting, &key);
}

void routes_mark_stale(void)
{
	struct route *route;

	index_each (&routes, route)
		route->stale = true;
	loading = !loaded;
	update_bypass();
}

void routes_sweep(void)
{
	struct route *route;

	index_each (&routes, route)
		if (route->stale)
			forget(route);
	loading = false;
	loaded = true;
}

void routes_unload(void)
{
	loaded = false;
}

void routes_retry(void)
{
	struct route *route;

	index_each (&with_stand_in, route)
		if (sets_serving_id(route->wanted.path_set) != route->stand_in)
			store(route);
	/* A stand-in that has just been let go leaves room. */
	sets_retry();
	while ((route = index_any(&waiting)) && store(route))
		continue;
	update_bypass();
}

void routes_audit(size_t limit)
{
	size_t repaired = 0;

	for (size_t i = 0; i < limit && i < routes.count; i++) {
		struct route *route = TAILQ_FIRST(&audit_queue);

		TAILQ_REMOVE(&audit_queue, route, link);
		TAILQ_INSERT_TAIL(&audit_queue, route, link);
		repaired += !route->waiting && !route->stand_in &&
			    backend->route_repair(&route->key, &route->wanted);
	}
	if (repaired)
		repairs_note("%zu routes were missing or different in the back end", repaired);
}

void routes_each(void (*visit)(const struct backend_route_key *key,
			       const struct backend_route *route))
{
	const struct route *route;

	TAILQ_FOREACH (route, &audit_queue, link)
		visit(&route->key, &route->wanted);
}

uint32_t routes_path_set_to(uint32_t table, const struct weft_address *address)
{
	struct backend_route_key key = { .table = table };
	size_t size = weft_address_size(address);

	for (uint32_t length = 8 * size + 1; length--;) {
		const struct route *route;

		weft_prefix_from_bytes(&key.prefix, address->words, size, length);
		route = index_find(&routes, &key);
		if (route)
			return route->wanted.path_set;
	}
	return 0;
}

uint64_t routes_writes(void)
{
	return writes;
}

bool routes_are_loaded(void)
{
	return loaded;
}

void routes_report(struct report *report)
{
	report->routes.used = stored_count;
	report->routes.limit = backend_config.max_routes;
	report->status.route_writes = writes;
	report->status.routes_without_path_set = routes.count - path_set_count;
	if (waiting.count)
		report_finding(
			report, WEFT_TABLE_FULL, NULL,
			"%s (--max-routes %u, %zu left out): all traffic is left to the kernel",
			routes_no_room, backend_config.max_routes, waiting.count);
}
