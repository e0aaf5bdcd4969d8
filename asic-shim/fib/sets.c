// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "asic-shim/backend/repairs.h"
#include "asic-shim/fib/budget.h"
#include "asic-shim/fib/group_state.h"
#include "asic-shim/fib/set.h"
#include "asic-shim/fib/sets.h"
#include "daemon/index.h"
#include "daemon/system.h"
#include "daemon/timer.h"

/* After a failure, a slice writes the tables of this many sets, or the small groups of more. */
#define SETS_PER_SLICE 8
#define SMALL_SETS_PER_SLICE 32
/* Of the audit, and of the counters' sampling. */
#define GROUPS_PER_TURN 128
/* Past this many sets with a problem, the rest are only counted. */
#define MAX_NAMED_SETS 4
/* A restart or a link's return replaces every set. The old ones have made room by then. */
#define STAND_IN_NS (10 * NS_PER_S)

const char sets_no_room[] = "the group table is full";
static const char not_received[] = "the shim has not received it";

static struct index sets = { .compare = index_compare_u32 };
static bool may_have_room, any_waiting, any_small_behind;
static void (*after_slice)(void);

static struct set *find_or_add(uint32_t id)
{
	struct set *set = index_find(&sets, &id);

	if (!set) {
		set = must_calloc(1, sizeof(*set));
		set->id = id;
		set->removed = true;
		index_add(&sets, set);
	}
	return set;
}

static void forget_if_unused(struct set *set)
{
	if (!set->removed || set->routes)
		return;
	may_have_room |= set->group_count > 0;
	set_unprogram(set);
	set_define(set, NULL);
	index_delete(&sets, set);
}

static bool is_waiting(const struct set *set)
{
	return set && set->wanted && !set->group_count;
}

static bool program(struct set *set)
{
	const struct set *parent = index_find(&sets, &set->wanted->parent_id);
	bool done;

	set->has_stand_in = !set->group_count && monotonic_ns() < set->stand_in_until_ns &&
			    parent && parent->group_count && set_covers(set, parent);
	done = set_program(set, parent);
	if (done) {
		set->has_stand_in = false;
		set->stand_in_until_ns = 0;
	}
	any_waiting |= !done;
	return done;
}

const char *sets_apply(const Weft__PathSet *message, bool remove)
{
	const char *reason = remove ? NULL : set_check(message);
	struct set *set;

	if (!message->id)
		return "a path set needs an id";
	if (reason)
		return reason;

	set = find_or_add(message->id);
	set->stale = false;
	set->removed = remove;
	if (remove) {
		forget_if_unused(set);
		return NULL;
	}
	/* It may come to need fewer groups, or lose them all. */
	may_have_room |= set->group_count > 0;
	if (!set->wanted)
		set->stand_in_until_ns = monotonic_ns() + STAND_IN_NS;
	set_define(set, message);
	return program(set) || set->has_stand_in ? NULL : sets_no_room;
}

uint32_t sets_serving_id(uint32_t id)
{
	const struct set *set = any_waiting ? index_find(&sets, &id) : NULL;

	return set && set->has_stand_in ? set->wanted->parent_id : id;
}

bool sets_is_waiting(uint32_t id)
{
	return is_waiting(index_find(&sets, &id));
}

size_t sets_count(void)
{
	return sets.count;
}

bool sets_are_waiting(void)
{
	return any_waiting;
}

void sets_mark_stale(void)
{
	struct set *set;

	index_each (&sets, set)
		set->stale = true;
}

void sets_sweep(void)
{
	struct set *set;

	index_each (&sets, set) {
		set->removed |= set->stale;
		forget_if_unused(set);
	}
}

void sets_hold(uint32_t id)
{
	find_or_add(id)->routes++;
}

void sets_release(uint32_t id)
{
	struct set *set = find_or_add(id);

	set->routes--;
	forget_if_unused(set);
}

static void reprogram(uint32_t id)
{
	program(index_find(&sets, &id));
}

void sets_review(void)
{
	budget_review(true, reprogram);
}

void sets_retry(void)
{
	struct set *set;

	budget_review(false, reprogram);
	if (!may_have_room || !any_waiting)
		return;
	may_have_room = any_waiting = false;
	index_each (&sets, set)
		if (is_waiting(set))
			program(set);
}

void sets_retry_failed(void)
{
	size_t widened = 0;
	struct set *set;

	may_have_room = true;
	sets_retry();
	index_each (&sets, set)
		if (set_is_narrowed(set) &&
		    (!program(set) || set_is_narrowed(set) || ++widened == GROUPS_PER_TURN))
			return;
}

static void catch_up(struct set *set, bool small)
{
	set->is_behind[small] = false;
	if (set_is_narrowed(set))
		program(set);
	for (size_t i = 0; i < set->group_count; i++) {
		if (group_is_small(set->groups[i]) != small || group_catch_up(set->groups[i]))
			continue;
		set_unprogram(set);
		may_have_room = any_waiting = true;
	}
}

/* Returns whether none is left behind. */
static bool catch_up_some(bool small, size_t limit)
{
	struct set *set;

	index_each (&sets, set) {
		if (!set->is_behind[small])
			continue;
		if (!limit--)
			return false;
		catch_up(set, small);
	}
	return true;
}

static void run_later_slice(void);

/* Small groups first: they are quick to write, and lose all their traffic until then. */
static void run_slice(void)
{
	static struct timer next = { .run = run_later_slice };

	any_small_behind = !catch_up_some(true, SMALL_SETS_PER_SLICE);
	if (any_small_behind || !catch_up_some(false, SETS_PER_SLICE))
		timer_once(&next, 0);
}

bool sets_are_losing_traffic(void)
{
	return any_small_behind;
}

static void run_later_slice(void)
{
	run_slice();
	after_slice();
}

void sets_listen(void (*on_slice)(void))
{
	after_slice = on_slice;
}

void sets_follow_link(uint32_t ifindex)
{
	struct set *set;

	index_each (&sets, set)
		for (size_t i = 0; i < set->group_count; i++)
			if (group_take_link(set->groups[i], ifindex) || set->groups[i]->narrowed)
				set->is_behind[group_is_small(set->groups[i])] = true;
	run_slice();
}

void sets_follow_withdrawals(uint32_t ifindex)
{
	struct set *set;

	index_each (&sets, set)
		for (size_t i = 0; i < set->group_count; i++)
			if (group_take_withdrawals(set->groups[i], set->wanted, ifindex) ||
			    set->groups[i]->narrowed)
				set->is_behind[group_is_small(set->groups[i])] = true;
	run_slice();
}

void sets_each_group(void (*visit)(struct group *group))
{
	struct set *set;

	index_each (&sets, set)
		for (size_t i = 0; i < set->group_count; i++)
			if (!set->groups[i]->borrows)
				visit(set->groups[i]);
}

void sets_each(void (*visit)(const struct set *set))
{
	const struct set *set;

	index_each (&sets, set)
		if (set->group_count)
			visit(set);
}

const struct set *sets_find(uint32_t id)
{
	const struct set *set = index_find(&sets, &(uint32_t){ sets_serving_id(id) });

	return set && set->group_count ? set : NULL;
}

/* Only the sound groups count towards the turn, as faults come together. */
static size_t audit_set(void *object)
{
	const struct set *set = object;
	size_t sound = 0;

	for (size_t i = 0; i < set->group_count; i++)
		if (set->groups[i]->handle && backend->group_repair(set->groups[i]->handle))
			repairs_note("path set %u was missing or different in the back end",
				     set->id);
		else
			sound++;
	return sound;
}

void sets_audit(void)
{
	static uint32_t next_id;

	index_take_turn(&sets, &next_id, GROUPS_PER_TURN, audit_set);
}

static size_t sample_set(void *object)
{
	const struct set *set = object;

	for (size_t i = 0; i < set->group_count; i++)
		group_sample(set->groups[i]);
	return set->group_count;
}

/* A budget goes by every table's traffic. Otherwise it is only shown, and read again for that. */
void sets_sample(void)
{
	static uint32_t next_id;

	index_take_turn(&sets, &next_id, budget_is_on() ? SIZE_MAX : GROUPS_PER_TURN, sample_set);
}

static const char *error_of(const struct set *set)
{
	if (!set->wanted)
		return not_received;
	return is_waiting(set) && !set->has_stand_in ? sets_no_room : NULL;
}

static Weft__SetState *describe(const struct set *set, bool with_groups, struct report *report)
{
	Weft__SetState *state = report_new(report, Weft__SetState, WEFT__SET_STATE__INIT);

	state->id = set->id;
	state->routes = set->routes;
	if (error_of(set))
		state->error = (char *)error_of(set);
	state->digest = set_digest(set);
	if (!with_groups)
		return state;
	state->n_groups = set->group_count;
	state->groups = report_alloc(report, set->group_count, sizeof(*state->groups));
	for (size_t i = 0; i < set->group_count; i++)
		state->groups[i] =
			group_report(set->groups[i], set->members, set->wanted->n_members, report);
	return state;
}

static bool has_problems(const struct set *set)
{
	for (size_t i = 0; i < set->group_count; i++)
		if (group_shortfall(set->groups[i]) ||
		    (!backend->group_set_standby && set->groups[i]->has_standby))
			return true;
	return error_of(set);
}

static void report_problems(const struct set *set, struct report *report)
{
	if (error_of(set))
		report_finding(report, WEFT_NOT_PROGRAMMED, NULL,
			       "path set %u, with %" PRIu64 " routes, is left to the kernel: %s",
			       set->id, set->routes, error_of(set));
	for (size_t i = 0; i < set->group_count; i++) {
		const char *shortfall = group_shortfall(set->groups[i]);

		if (shortfall)
			report_finding(report, WEFT_TABLE_FULL, NULL, "path set %u, class %u: %s",
				       set->id, set->groups[i]->class_id, shortfall);
	}
	for (size_t i = 0; !backend->group_set_standby && i < set->group_count; i++) {
		if (set->groups[i]->has_standby) {
			report_finding(report, WEFT_BACKEND_UNABLE, NULL,
				       "path set %u: the %s back end cannot follow standby classes",
				       set->id, backend->name);
			return;
		}
	}
}

void sets_report(struct report *report, const Weft__Query *query, Weft__Reply *reply)
{
	struct index asked = { .compare = index_compare_u32 };
	const struct set *set;
	size_t troubled = 0;

	for (size_t i = 0; i < query->n_set_ids; i++)
		index_find_or_add(&asked, &query->set_ids[i], uint32_t);

	group_report_totals(report);
	reply->sets = report_alloc(report, sets.count, sizeof(*reply->sets));
	index_each (&sets, set) {
		bool with_groups = query->all_sets || index_find(&asked, set);

		if (has_problems(set) && ++troubled <= MAX_NAMED_SETS)
			report_problems(set, report);
		if (with_groups || query->set_digests)
			reply->sets[reply->n_sets++] = describe(set, with_groups, report);
	}
	if (troubled > MAX_NAMED_SETS)
		report_finding(report, WEFT_NOT_PROGRAMMED, NULL,
			       "%zu more path sets have problems", troubled - MAX_NAMED_SETS);
	index_delete_all(&asked);
}
