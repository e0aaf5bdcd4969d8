// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/system.h"
#include "controller/history.h"
#include "controller/job_view.h"
#include "controller/state.h"
#include "controller/store.h"

/* Of each list. The diagnosis goes by all of them. */
#define MAX_ROWS 4096

#define JOB_COLUMNS \
	"number, id, name, user, priority, added_ms, (SELECT count(*) FROM addresses WHERE job = number)"

enum column {
	NUMBER,
	ID,
	NAME,
	USER,
	PRIORITY,
	ADDED_MS,
	ADDRESSES
};

struct sender {
	struct weft_address address;
	size_t host;
};

static uint32_t leaf_of_address(const struct model *model, struct weft_address *address)
{
	Weft__Fabric__Destination place = WEFT__FABRIC__DESTINATION__INIT;
	uint32_t node;

	place.address = (ProtobufCBinaryData){ weft_address_size(address), (void *)address->words };
	node = node_of_destination(&model->graph, &place);
	return node == NONE ? NONE : model->leaf_of_node[node];
}

/* Returns how many senders it has filled in, and sorted. */
static size_t read_hosts(struct job_view *view, uint64_t job, struct sender *senders, size_t room)
{
	sqlite3_stmt *rows = store_query(
		"SELECT host, address FROM addresses WHERE job = ?1 ORDER BY host LIMIT ?2", "nn",
		job, (uint64_t)room);
	size_t count = 0;

	for (; store_next(rows); count++) {
		uint32_t leaf;

		if (!count ||
		    strcmp(view->hosts[view->host_count - 1].name, store_text(rows, 0)) != 0)
			view->hosts[view->host_count++] =
				(struct job_host){ must_have(strdup(store_text(rows, 0))), NONE };
		senders[count].host = view->host_count - 1;
		weft_address_from_bytes(&senders[count].address, sqlite3_column_blob(rows, 1),
					sqlite3_column_bytes(rows, 1));
		leaf = leaf_of_address(&view->usage->model, &senders[count].address);
		if (leaf == NONE)
			continue;
		view->hosts[view->host_count - 1].leaf = leaf;
		view->leaves[leaf] |= LEAF_HAS_JOB;
	}
	qsort(senders, count, sizeof(*senders), weft_address_compare);
	return count;
}

static void credit_sender(struct job_view *view, const struct crossing *at, bool is_hindered,
			  const struct sender *senders, size_t count)
{
	const Weft__Fabric__Flow *flow = at->flow;
	const struct sender *sender;
	struct weft_host_rates *rates;
	struct weft_address source;

	weft_address_from_bytes(&source, flow->source.data, flow->source.len);
	sender = bsearch(&source, senders, count, sizeof(*senders), weft_address_compare);
	if (!sender)
		return;
	rates = &view->rates[sender->host];
	rates->rates_mislead |= is_hindered || !at->is_steady;
	if (at->direction == WEFT_DOWN)
		return;
	view->hosts[sender->host].leaf = at->leaf;
	rates->total += (double)flow->bytes_per_s;
	rates->fastest_flow = fmax(rates->fastest_flow, (double)flow->bytes_per_s);
	if (flow->sender_bytes_per_s)
		rates->port_speed =
			fmin(rates->port_speed ?: INFINITY, (double)flow->sender_bytes_per_s);
}

static void view_build(struct job_view *view, const struct usage *usage, sqlite3_stmt *job)
{
	uint64_t number = sqlite3_column_int64(job, NUMBER);
	size_t room = sqlite3_column_int64(job, ADDRESSES), count;
	struct sender *senders = must_calloc(room + 1, sizeof(*senders));

	*view = (struct job_view){ .usage = usage, .id = store_text(job, ID) };
	view->crossings = usage_of_job(usage, number, &view->end);
	view->hosts = must_calloc(room + 1, sizeof(*view->hosts));
	view->rates = must_calloc(room + 1, sizeof(*view->rates));
	view->links = must_calloc(view->end - view->crossings + 1, sizeof(*view->links));
	view->leaves = must_calloc(usage->model.lanes.leaves + 1, sizeof(*view->leaves));
	count = read_hosts(view, number, senders, room);
	for (const struct crossing *at = view->crossings; at < view->end; at++) {
		const struct weft_shared_link *figures;

		if (at == view->crossings || !crossings_share_link(at, at - 1))
			view->links[view->link_count++] =
				(struct job_link){ at, usage_of_link(usage, at) };
		figures = &view->links[view->link_count - 1].use.figures;
		view->leaves[at->leaf] |= LEAF_HAS_JOB;
		if (weft_link_is_full(figures) && !figures->room_elsewhere)
			view->leaves[at->leaf] |= LEAF_IS_FULL;
		credit_sender(view, at, weft_link_contention(figures) != WEFT_CAUSE_NONE, senders,
			      count);
	}
	free(senders);
}

static void view_free(struct job_view *view)
{
	for (size_t i = 0; i < view->host_count; i++)
		free(view->hosts[i].name);
	free(view->hosts);
	free(view->rates);
	free(view->links);
	free(view->leaves);
}

static void put_summary(json_object *into, const struct job_view *view, sqlite3_stmt *job)
{
	uint64_t flows = 0, bytes_per_s = 0;

	for (const struct crossing *at = view->crossings; at < view->end; at++) {
		flows += at->direction == WEFT_UP;
		bytes_per_s += at->direction == WEFT_UP ? at->flow->bytes_per_s : 0;
	}
	put_text(into, "id", view->id);
	put_text(into, "name", store_text(job, NAME));
	put_text(into, "user", store_text(job, USER));
	put_number(into, "priority", sqlite3_column_int64(job, PRIORITY));
	put_time(into, "added", sqlite3_column_int64(job, ADDED_MS));
	put_number(into, "total_hosts", view->host_count);
	put_number(into, "total_flows", flows);
	put_number(into, "bytes_per_s", bytes_per_s);
}

static void add_hosts(json_object *list, const struct job_view *view)
{
	for (size_t i = 0; i < view->host_count && i < MAX_ROWS; i++) {
		uint32_t leaf = view->hosts[i].leaf;
		json_object *row = add_row(list);

		put_text(row, "name", view->hosts[i].name);
		put_text(row, "leaf",
			 leaf == NONE ? "" : view->usage->model.leaves[leaf].node->name);
		put_number(row, "bytes_per_s", (uint64_t)view->rates[i].total);
	}
}

static void add_flows(json_object *list, const struct job_view *view)
{
	const struct model *model = &view->usage->model;

	for (const struct crossing *at = view->crossings; at < view->end; at++)
		if (at->direction == WEFT_UP && row_count(list) < MAX_ROWS)
			state_put_flow(add_row(list), &model->graph, model->leaves[at->leaf].node,
				       at->flow);
}

static void add_links(json_object *list, const struct job_view *view)
{
	for (size_t i = 0; i < view->link_count && i < MAX_ROWS; i++) {
		const struct job_link *link = &view->links[i];
		const struct node *node = view->usage->model.leaves[link->at->leaf].node;
		json_object *row = add_row(list);

		put_text(row, "switch", node->name);
		put_text(row, "port", node->report->links[link->at->link]->port);
		put_text(row, "direction", link->at->direction == WEFT_UP ? "out" : "in");
		put_number(row, "speed_bytes_per_s", (uint64_t)link->use.figures.capacity);
		put_number(row, "sent_bytes_per_s", (uint64_t)link->use.figures.sent);
		put_number(row, "own_bytes_per_s", (uint64_t)link->use.figures.own);
		put_number(row, "others_bytes_per_s", (uint64_t)link->use.figures.rivals);
	}
}

void job_views_list(json_object *into, uint64_t limit)
{
	sqlite3_stmt *jobs =
		store_query("SELECT " JOB_COLUMNS " FROM jobs ORDER BY number DESC", "");
	json_object *list = put_list(into, "jobs");
	struct usage usage;
	size_t total = 0;

	for (; store_next(jobs); total++) {
		struct job_view view;
		json_object *row;

		if (!total)
			usage_build(&usage);
		if (total >= limit)
			continue;
		view_build(&view, &usage, jobs);
		row = add_row(list);
		put_summary(row, &view, jobs);
		job_diagnose(&view, row, false);
		view_free(&view);
	}
	if (total)
		usage_free(&usage);
	put_number(into, "total_jobs", total);
}

void job_view_describe(json_object *into, const char *id)
{
	sqlite3_stmt *job = store_query("SELECT " JOB_COLUMNS " FROM jobs WHERE id = ?", "t", id);

	while (store_next(job)) {
		struct job_view view;
		struct usage usage;

		usage_build(&usage);
		view_build(&view, &usage, job);
		put_summary(into, &view, job);
		job_diagnose(&view, into, true);
		add_hosts(put_list(into, "hosts"), &view);
		add_flows(put_list(into, "flows"), &view);
		add_links(put_list(into, "links"), &view);
		view_free(&view);
		usage_free(&usage);
	}
	if (!get(into, "id"))
		put_text(into, "error", "there is no such job");
}
