// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric groups", and finding our sets in what the shim reports. */
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/static/parallel.h"

static int compare_id(const void *id, const void *state)
{
	return numcmp(*(const uint32_t *)id, (*(Weft__SetState *const *)state)->id);
}

const Weft__SetState *weft_reply_set(const Weft__Reply *reply, uint32_t id)
{
	Weft__SetState **found = reply->n_sets ? bsearch(&id, reply->sets, reply->n_sets,
							 sizeof(Weft__SetState *), compare_id)
					       : NULL;

	return found ? *found : NULL;
}

const Weft__GroupState *weft_reply_group(const Weft__SetState *set, uint32_t class_id)
{
	for (size_t i = 0; set && i < set->n_groups; i++)
		if (set->groups[i]->class_id == class_id)
			return set->groups[i];
	return NULL;
}

const Weft__MemberState *weft_reply_member(const Weft__GroupState *group,
					   const struct weft_nexthop *nexthop)
{
	struct weft_nexthop theirs;

	for (size_t i = 0; group && i < group->n_members; i++)
		if (weft_nexthop_read(&theirs, group->members[i]->nexthop) &&
		    !memcmp(&theirs, nexthop, sizeof(theirs)))
			return group->members[i];
	return NULL;
}

void weft_put_shares(struct weft_output *out, const Weft__GroupState *group,
		     const struct weft_nexthop *nexthop)
{
	const Weft__MemberState *member = weft_reply_member(group, nexthop);
	double recent_bytes = 0;

	for (size_t i = 0; member && i < group->n_members; i++)
		recent_bytes += (double)group->members[i]->recent_bytes;
	weft_put_percent(out, "Programmed", "programmedPercent", member ? member->buckets : 0,
			 group ? group->size : 0);
	weft_put_percent(out, "Measured", "measuredPercent",
			 member ? (double)member->recent_bytes : 0, recent_bytes);
}

struct weft_color_text weft_class_format(const struct weft_config *config, uint32_t class_id)
{
	size_t uplink = class_id - WEFT_CLASS_FIRST_PIN;
	struct weft_color_text result;

	if (class_id == WEFT_DEFAULT_CLASS)
		return (struct weft_color_text){ "default" };
	if (class_id == WEFT_CLASS_ANY)
		return (struct weft_color_text){ "any" };
	if (class_id == WEFT_CLASS_AUTO)
		return (struct weft_color_text){ "auto" };
	if (class_id < WEFT_CLASS_ANY)
		return weft_color_format(config, weft_color_of_class(config, class_id));
	if (class_id >= WEFT_CLASS_FIRST_PARALLEL)
		snprintf(result.text, sizeof(result.text), "link %u of %u",
			 weft_parallel_position(class_id) + 1, weft_parallel_count(class_id));
	else
		snprintf(result.text, sizeof(result.text), "pin %s",
			 uplink < config->statics.uplink_count ? config->statics.uplinks[uplink]
							       : "-");
	return result;
}

static void put_members(struct weft_output *out, const struct weft_set *set, size_t row,
			const Weft__GroupState *group)
{
	const struct weft_paths *paths = set->paths;
	uint64_t weights[WEFT_SNAPSHOT_MAX];
	double total = 0;

	weft_set_weights(set, row, weights);
	for (size_t i = 0; i < paths->member_count; i++)
		total += (double)weights[i];

	weft_open_table(out, "members");
	for (size_t i = 0; i < paths->member_count; i++) {
		const struct weft_nexthop *nexthop = &paths->members[i].nexthop;
		const Weft__MemberState *member = weft_reply_member(group, nexthop);

		if (!weft_paths_eligible(paths, row)[i])
			continue;
		weft_open_row(out);
		weft_put_nexthop(out, nexthop);
		weft_put_number(out, NULL, "weight", weights[i]);
		weft_put_percent(out, "Wanted", "wantedPercent", (double)weights[i], total);
		weft_put_shares(out, group, nexthop);
		if (group) {
			weft_put_bool(out, "Up", "up", member && member->up);
			weft_put_number(out, "Buckets", "buckets", member ? member->buckets : 0);
			weft_put_number(out, "Packets", "packets", member ? member->packets : 0);
			weft_put_number(out, "Bytes", "bytes", member ? member->bytes : 0);
		}
	}
	weft_close_table(out);
}

static void put_room(struct weft_output *out, const Weft__GroupState *group)
{
	if (group->oversubscription > 0)
		weft_put_percent(out, "Oversubscribed by", "oversubscribedPercent",
				 group->oversubscription > 1 ? group->oversubscription - 1 : 0, 1);
	if (group->lender_path_set)
		weft_put_number(out, "Uses the table of set", "lenderPathSet",
				group->lender_path_set);
	if (group->shortfall[0])
		weft_put_text(out, "Degraded", "shortfall", group->shortfall);
}

static void put_set(struct weft_output *out, const struct weft_set *set,
		    const Weft__SetState *state)
{
	weft_open_object(out, NULL);
	weft_put_number(out, "Path set", "id", set->id);
	weft_put_origin(out, "Origin", set->paths->origin);
	weft_put_number(out, "Routes", "routes", set->route_count);
	if (state && state->error[0])
		weft_put_text(out, "Not programmed", "error", state->error);

	weft_open_list(out, "groups");
	for (size_t i = 0; i < set->paths->class_count; i++) {
		const Weft__GroupState *group = weft_reply_group(state, set->paths->classes[i].id);

		weft_open_object(out, NULL);
		weft_put_number(out, NULL, "class", set->paths->classes[i].id);
		weft_put_text(out, set->paths->class_count > 1 ? "Class" : NULL, "name",
			      weft_class_format(weft_config_of_vrf(set->paths->vrf_id),
						set->paths->classes[i].id)
				      .text);
		if (group) {
			weft_put_number(out, "Buckets", "buckets", group->size);
			weft_put_number(out, "Waiting to move", "movingBuckets", group->moving);
			put_room(out, group);
		}
		put_members(out, set, i, group);
		weft_close(out);
	}
	weft_close(out);
	weft_close(out);
	weft_say(out, "\n");
}

int weft_draw_groups(struct weft_view *view)
{
	if (!view->reply->shim && !view->lacks_counters)
		weft_say(&view->out, "No counters: %s\n\n", weft_view_no_shim_reason(view));
	view->lacks_counters = !view->reply->shim;
	weft_open_list(&view->out, "pathSets");
	for (size_t i = 0; i < view->set_count; i++) {
		const struct weft_set *set = weft_set_find(view->set_ids[i]);

		if (set)
			put_set(&view->out, set, weft_reply_set(view->reply, set->id));
	}
	weft_close(&view->out);
	return CMD_SUCCESS;
}
