// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/sets.h"

#include "lib/network.h"

#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/config/debug.h"
#include "bgpd-plugin/rib/corrections.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/set_message.h"
#include "bgpd-plugin/rib/shifts.h"
#include "bgpd-plugin/zebra/client.h"
#include "core/pace.h"

#define BATCH_CHANGES 64
#define CLOGGED_RETRY_MS 10
#define STEP_MS 1000
#define HURRIED_STEP_MS 20
#define PACED_BURST 3
#define PACED_RETRY_MS 100

DEFINE_MTYPE_STATIC(WEFT, WEFT_SET, "Weft path set");

PREDECL_HASH(set_states);
PREDECL_DLIST(outbox);

/* What zebra has been told of a set. It outlives the set until zebra is told of that too. */
struct set_state {
	struct set_states_item hash_item;
	struct outbox_item outbox_item;
	uint32_t id;
	struct weft_lineage lineage;
	const struct weft_set *set;
	bool published;
	bool abrupt;   /* more than corrections has changed since it was sent */
	bool deferred; /* by its pace */
	bool may_hurry;
	bool at_rest; /* its corrections, and nothing has changed since */
	struct weft_pace pace;
	uint64_t sent_at; /* by the count of writes */
	uint32_t sent_digest;
	bool in_zebra; /* during an audit */

	struct weft_corrections *corrections;
	uint64_t members_digest, weights_digest, signals_digest;
	uint64_t default_weights[]; /* as last computed */
};

static int state_compare(const struct set_state *a, const struct set_state *b)
{
	return numcmp(a->id, b->id);
}

static uint32_t state_hash(const struct set_state *state)
{
	return weft_hash_step(0, state->id);
}

DECLARE_HASH(set_states, struct set_state, hash_item, state_compare, state_hash);
/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes a popped item for linked */
DECLARE_DLIST(outbox, struct set_state, outbox_item);

struct weft_sets weft_sets;

static struct set_states_head set_states;
static struct outbox_head outbox = INIT_DLIST(outbox);
static uint32_t next_id_index;
static uint64_t writes;
static struct event *t_settle, *t_flush, *t_step, *t_hurry, *t_deferred;

static struct set_state *state_find(uint32_t id)
{
	return set_states_find(&set_states, &(struct set_state){ .id = id });
}

const struct weft_set *weft_set_find(uint32_t id)
{
	const struct set_state *state = state_find(id);

	return state ? state->set : NULL;
}

static void state_free(struct set_state *state)
{
	set_states_del(&set_states, state);
	XFREE(MTYPE_WEFT_SET, state);
}

static void send_batch(void)
{
	ProtobufCBinaryData changes[BATCH_CHANGES];
	struct set_state *state;
	size_t count = 0;

	writes++;
	while (count < BATCH_CHANGES && (state = outbox_pop(&outbox))) {
		if (state->set) {
			changes[count] = weft_set_pack(state->set, &state->lineage, !state->abrupt);
			state->sent_digest = weft_change_digest(changes[count++]);
			state->sent_at = writes;
			state->abrupt = false;
		} else {
			changes[count++] = weft_set_pack_removal(state->id);
			state_free(state);
		}
	}
	weft_zebra_send_changes(changes, count);
}

/* While zebra is behind, changes wait here, where a later one replaces an earlier. */
static void flush(struct event *event)
{
	while (outbox_count(&outbox) && !weft_zebra_is_clogged())
		send_batch();
	if (outbox_count(&outbox))
		event_add_timer_msec(bm->master, flush, NULL, CLOGGED_RETRY_MS, &t_flush);
}

static void queue(struct set_state *state)
{
	state->deferred = false;
	if (!state->published || outbox_anywhere(state))
		return;
	writes++;
	outbox_add_tail(&outbox, state);
	event_add_event(bm->master, flush, NULL, 0, &t_flush);
}

static void retry_deferred(struct event *event);

static void queue_paced(struct set_state *state)
{
	uint64_t interval_ms = weft_set_interval_ms(weft_sets.count);

	if (!state->published || outbox_anywhere(state))
		return;
	state->deferred = !weft_pace_take(&state->pace, weft_now_ms(), interval_ms, PACED_BURST);
	if (state->deferred)
		event_add_timer_msec(bm->master, retry_deferred, NULL, PACED_RETRY_MS, &t_deferred);
	else
		queue(state);
}

static void retry_deferred(struct event *event)
{
	struct weft_set *set;

	TAILQ_FOREACH (set, &weft_sets.all, link)
		if (((struct set_state *)set->user)->deferred)
			queue_paced(set->user);
}

void weft_set_publish(struct weft_set *set, uint32_t table, const struct prefix *first_route)
{
	struct set_state *state = set->user;

	if (state->published)
		return;
	state->published = state->abrupt = true;
	state->lineage.table = table;
	state->lineage.prefix = weft_prefix_from_frr(first_route);
	queue(state);
	while (outbox_count(&outbox))
		send_batch();
}

bool weft_set_is_published(const struct weft_set *set)
{
	const struct set_state *state = set->user;

	return state->published && !outbox_anywhere(state) && !state->deferred;
}

void weft_set_weights(const struct weft_set *set, size_t row, uint64_t *weights)
{
	weft_corrections_weights(((const struct set_state *)set->user)->corrections, set, row,
				 weights);
}

/* Weights above the limit count as that, so a limit of 1 tells only which members are in use. */
static uint64_t digest_weights(const struct weft_paths *paths, const struct weft_ucmp *ucmp,
			       uint64_t limit)
{
	uint64_t digest = 1;

	for (size_t row = 0; row < paths->class_count; row++) {
		digest = weft_hash_step(digest, (uint64_t)paths->classes[row].id << 32 |
							paths->classes[row].standby_id);
		for (size_t i = 0; i < paths->member_count; i++)
			digest = weft_hash_step(digest, MIN(weft_ucmp_weights(ucmp, row)[i], limit)
									<< 1 |
								weft_paths_eligible(paths, row)[i]);
	}
	return digest;
}

/* The shim places large flows, and drops members, by these. */
static uint64_t digest_signals(const struct weft_paths *paths, const struct weft_ucmp *ucmp)
{
	uint64_t digest = 1;

	for (size_t i = 0; i < ucmp->member_count; i++) {
		const struct weft_quality_path *path = &ucmp->members[i];

		digest = weft_hash_step(digest, paths->signals[i].follows != WEFT_FOLLOWS_NOT);
		if (path->path_bandwidth.present)
			digest = weft_hash_step(
				weft_hash_step(digest + i, path->path_bandwidth.bytes_per_s),
				path->link_bandwidth.bytes_per_s);
	}
	return digest;
}

/* The control law bounds these steps, so their writes need no pace. */
static void hurry(struct event *event)
{
	struct weft_set *set;

	TAILQ_FOREACH (set, &weft_sets.all, link) {
		struct set_state *state = set->user;

		if (!state->may_hurry)
			continue;
		state->may_hurry = false;
		if (weft_corrections_step(&state->corrections, set, &state->may_hurry))
			queue(state);
		event_add_timer_msec(bm->master, hurry, NULL, HURRIED_STEP_MS, &t_hurry);
	}
}

static const char *cause_of(enum weft_reason reason)
{
	if (reason == WEFT_REASON_DOWN)
		return "the neighbor has lost the origin";
	return reason == WEFT_REASON_LOSSY ? "the path is lossy or flapping"
					   : "capacity has changed";
}

void weft_set_changed(struct weft_set *set)
{
	const struct weft_ucmp *ucmp = weft_pathlist_ucmp(set->pathlist);
	size_t count = set->paths->member_count;
	struct set_state *state = set->user;
	uint64_t members, weights, signals;
	struct weft_shift shift;

	state->at_rest = false;
	if (!ucmp)
		return;
	weights = digest_weights(set->paths, ucmp, UINT64_MAX);
	signals = digest_signals(set->paths, ucmp);
	if (weights == state->weights_digest && signals == state->signals_digest)
		return;

	shift = weft_largest_shift(state->default_weights, ucmp->weights, count);
	if (state->weights_digest && shift.from_percent != shift.to_percent)
		weft_event_shift(set, shift, "%s", cause_of(ucmp->reasons[shift.member]));
	memcpy(state->default_weights, ucmp->weights, count * sizeof(*ucmp->weights));
	state->abrupt |= weights != state->weights_digest;
	if (state->corrections) {
		state->may_hurry = true;
		event_add_timer_msec(bm->master, hurry, NULL, 0, &t_hurry);
	}
	state->weights_digest = weights;
	state->signals_digest = signals;
	DEBUGD(&weft_debug_groups, "weft: path set %u reweighted for %zu routes", set->id,
	       set->route_count);

	/* A failure, or a recovery, never waits. */
	members = digest_weights(set->paths, ucmp, 1);
	if (members != state->members_digest)
		queue(state);
	else
		queue_paced(state);
	state->members_digest = members;
}

static void step(struct event *event)
{
	struct weft_set *set;

	TAILQ_FOREACH (set, &weft_sets.all, link) {
		struct set_state *state = set->user;

		if (state->at_rest)
			continue;
		if (weft_corrections_step(&state->corrections, set, NULL))
			queue_paced(state);
		state->at_rest = weft_corrections_are_at_rest(state->corrections);
	}
	if (weft_sensing_instance())
		event_add_timer_msec(bm->master, step, NULL, STEP_MS, &t_step);
}

void weft_sets_republish(void)
{
	struct weft_set *set;

	TAILQ_FOREACH (set, &weft_sets.all, link) {
		struct set_state *state = set->user;

		if (weft_config_of_vrf(set->paths->vrf_id)->mode != WEFT_MODE_DYNAMIC)
			weft_corrections_free(&state->corrections);
		state->at_rest = false;
		queue(state);
	}
	if (weft_sensing_instance())
		event_add_timer_msec(bm->master, step, NULL, STEP_MS, &t_step);
}

void weft_sets_unpublish(void)
{
	struct set_state *state;

	while (outbox_pop(&outbox))
		;
	frr_each_safe (set_states, &set_states, state) {
		state->published = false;
		if (!state->set)
			state_free(state);
	}
}

void weft_sets_number_after(uint32_t id)
{
	if (weft_is_set_id(id))
		next_id_index = id - WEFT_FIRST_SET_ID;
}

static bool was_sent_by(const struct set_state *state, uint64_t writes_before)
{
	return state->set && weft_set_is_published(state->set) && state->sent_at <= writes_before;
}

void weft_sets_repair(const Weft__ZebraStatus *zebra, uint64_t writes_before,
		      void (*note)(uint32_t id, const char *how))
{
	bool quiet = writes == writes_before;
	struct set_state *state;

	for (size_t i = 0; i < zebra->n_set_ids; i++) {
		state = state_find(zebra->set_ids[i]);
		if (state) {
			state->in_zebra = state->sent_digest == zebra->set_digests[i];
		} else if (quiet) {
			ProtobufCBinaryData removal = weft_set_pack_removal(zebra->set_ids[i]);

			note(zebra->set_ids[i], "left over in");
			weft_zebra_send_changes(&removal, 1);
		}
	}
	frr_each (set_states, &set_states, state) {
		if (!state->in_zebra && was_sent_by(state, writes_before)) {
			note(state->id, "missing or different in");
			state->abrupt = true;
			queue(state);
		}
		state->in_zebra = false;
	}
}

uint64_t weft_sets_writes(void)
{
	return writes;
}

static void on_created(struct weft_set *set, const struct weft_set *parent)
{
	struct set_state *state = XCALLOC(
		MTYPE_WEFT_SET, sizeof(*state) + set->paths->member_count * sizeof(uint64_t));

	/* Ids are taken in turn, as zebra and the kernel may still hold an old id's routes. */
	do {
		next_id_index = (next_id_index + 1) % WEFT_SET_ID_COUNT;
		state->id = WEFT_FIRST_SET_ID + next_id_index;
	} while (set_states_add(&set_states, state));

	state->set = set;
	state->lineage.parent_id = parent ? parent->id : 0;
	set->id = state->id;
	set->user = state;
	if (parent)
		state->corrections = weft_corrections_inherit(
			set, ((const struct set_state *)parent->user)->corrections);
	weft_set_changed(set);
	DEBUGD(&weft_debug_groups, "weft: path set %u made with %zu members, from %u", set->id,
	       set->paths->member_count, state->lineage.parent_id);
}

static void on_deleted(struct weft_set *set)
{
	struct set_state *state = set->user;

	DEBUGD(&weft_debug_groups, "weft: path set %u deleted", set->id);
	weft_corrections_free(&state->corrections);
	state->set = NULL;
	if (state->published)
		queue(state);
	else
		state_free(state);
}

static void settle(struct event *event)
{
	uint64_t now_ms = weft_now_ms();
	uint64_t next_ms = weft_sets_settle(&weft_sets, now_ms);

	if (next_ms != WEFT_NEVER)
		event_add_timer_msec(bm->master, settle, NULL, next_ms - now_ms, &t_settle);
}

void weft_sets_route(struct weft_route *route, const struct weft_paths *wanted)
{
	size_t before = route->set ? route->set->paths->member_count : 0;
	const struct weft_set *set;

	weft_sets_place(&weft_sets, route, wanted, weft_now_ms());
	set = route->set;
	if (before && set && set->route_count == 1 && set->paths->member_count != before)
		weft_event_move(set->id, "BGP chose other paths",
				"%s and any like it: from %zu paths to %zu",
				weft_set_name(set).text, before, set->paths->member_count);
	if (!t_settle && !TAILQ_EMPTY(&weft_sets.unsettled))
		event_add_timer_msec(bm->master, settle, NULL, WEFT_SETTLE_MS, &t_settle);
}

void weft_sets_start(void (*route_moved)(struct weft_route *route))
{
	static struct weft_set_events events = {
		.created = on_created,
		.reweighted = weft_set_changed,
		.deleted = on_deleted,
		.pathlist_deleted = weft_pathlist_deleted,
	};

	events.route_moved = route_moved;
	weft_sets_init(&weft_sets, &events, WEFT_MAX_SETS);
	/* In case zebra does not say which ids an earlier bgpd has used. */
	next_id_index = frr_weak_random() % WEFT_SET_ID_COUNT;
}

void weft_sets_stop(void)
{
	weft_sets_unpublish();
	event_cancel(&t_settle);
	event_cancel(&t_flush);
	event_cancel(&t_step);
	event_cancel(&t_hurry);
	event_cancel(&t_deferred);
}
