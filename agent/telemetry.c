// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/param.h>

#include "agent/health.h"
#include "agent/paths.h"
#include "agent/telemetry.h"
#include "daemon/report.h"
#include "daemon/system.h"
#include "core/colors.h"
#include "core/flow.h"

/* Holds the message from telemetry_build() until telemetry_release(). */
static struct report memory;

static void *new_message(const ProtobufCMessageDescriptor *type)
{
	void *message = report_alloc(&memory, 1, type->sizeof_message);

	protobuf_c_message_init(type, message);
	return message;
}

static void *new_list(size_t count)
{
	return report_alloc(&memory, count, sizeof(void *));
}

static char *new_text(const char *text)
{
	char *copy = report_alloc(&memory, FABRIC_MAX_TEXT + 1, 1);

	fabric_copy_text(copy, text);
	return copy;
}

static uint64_t bounded(uint64_t bytes)
{
	return MIN(bytes, FABRIC_MAX_BYTES_PER_S);
}

uint64_t telemetry_class_id(uint32_t sequence, const char *tenant)
{
	return weft_hash_bytes(weft_hash_step(0, sequence), tenant, strlen(tenant)) | 1;
}

static bool is_up(const Weft__LinkState *link)
{
	return link->up && link->neighbor->established;
}

uint64_t telemetry_links_digest(const Weft__Snapshot *snapshot)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < snapshot->n_links; i++) {
		const Weft__LinkState *link = snapshot->links[i];

		if (!link->neighbor || !is_up(link))
			continue;
		digest = weft_hash_step(digest, link->ifindex);
		digest = weft_hash_step(digest, link->neighbor->router_id);
		digest = weft_hash_step(digest, link->neighbor->drained);
		digest = weft_hash_step(digest, link->speed_bytes_per_s / 1000);
	}
	return digest;
}

uint32_t telemetry_queue_us(const Weft__Snapshot *snapshot)
{
	double longest_s = 0;

	for (size_t i = 0; i < snapshot->n_links; i++) {
		const Weft__LinkState *link = snapshot->links[i];

		if (link->neighbor && is_up(link) && link->speed_bytes_per_s)
			longest_s = MAX(longest_s, (double)link->queue_bytes /
							   (double)link->speed_bytes_per_s);
	}
	return MIN(1e6 * longest_s, FABRIC_MAX_GAP_US);
}

static void add_links(Weft__Fabric__Telemetry *report, const Weft__Snapshot *snapshot)
{
	report->links = new_list(snapshot->n_links);
	for (size_t i = 0; i < snapshot->n_links && report->n_links < FABRIC_MAX_LINKS; i++) {
		const Weft__LinkState *state = snapshot->links[i];
		Weft__Fabric__Link *link;

		if (!state->neighbor)
			continue;
		link = report->links[report->n_links++] =
			new_message(&weft__fabric__link__descriptor);
		link->ifindex = state->ifindex;
		link->port = new_text(state->name);
		link->neighbor_id = state->neighbor->router_id;
		link->neighbor_name = new_text(state->neighbor->hostname);
		link->color = state->neighbor->color;
		link->up = is_up(state);
		link->drained = state->neighbor->drained;
		link->speed_bytes_per_s = bounded(state->speed_bytes_per_s);
		link->sent_bytes_per_s = bounded(state->sent_bytes_per_s);
		link->session_id = state->neighbor->session_id;
		link->flapping = state->neighbor->flapping;
		if (state->health && state->health->loss) {
			link->sent_loss_ppm = state->health->loss->sent_ppm;
			link->received_loss_ppm = state->health->loss->received_ppm;
		}
	}
}

static void add_prefixes(Weft__Fabric__Telemetry *report, const Weft__Snapshot *snapshot)
{
	report->n_prefixes = MIN(snapshot->n_subnets, FABRIC_MAX_PREFIXES);
	report->prefixes = new_list(report->n_prefixes);
	for (size_t i = 0; i < report->n_prefixes; i++) {
		report->prefixes[i] = new_message(&weft__fabric__prefix__descriptor);
		report->prefixes[i]->address = snapshot->subnets[i]->address;
		report->prefixes[i]->length = snapshot->subnets[i]->length;
	}
}

static void add_colors(Weft__Fabric__Telemetry *report, const Weft__Snapshot *snapshot)
{
	report->n_colors = MIN(snapshot->n_colors, WEFT_MAX_COLORS);
	report->colors = new_list(report->n_colors);
	for (size_t i = 0; i < report->n_colors; i++) {
		Weft__Fabric__Color *color = new_message(&weft__fabric__color__descriptor);

		color->number = snapshot->colors[i]->number;
		color->name = new_text(snapshot->colors[i]->name);
		color->exclusive = snapshot->colors[i]->exclusive;
		color->loss_permille = paths_worst_loss_permille(color->number);
		report->colors[i] = color;
	}
}

static const Weft__LeafState *find_leaf(const Weft__Snapshot *snapshot, uint64_t origin)
{
	for (size_t i = 0; i < snapshot->n_leaves; i++)
		if (snapshot->leaves[i]->origin == origin)
			return snapshot->leaves[i];
	return NULL;
}

static uint64_t colors_without_route(const Weft__Snapshot *snapshot, uint64_t origin)
{
	const Weft__LeafState *leaf = find_leaf(snapshot, origin);
	uint64_t closed = 0;

	for (size_t c = 0; leaf && c < MIN(snapshot->n_colors, WEFT_MAX_COLORS); c++) {
		bool open = false;

		for (size_t i = 0; i < leaf->n_colors; i++)
			open |= leaf->colors[i]->color == snapshot->colors[c]->number;
		closed |= (uint64_t)!open << c;
	}
	return closed;
}

static Weft__Fabric__Destination *new_destination(const Weft__Snapshot *snapshot, uint64_t origin,
						  ProtobufCBinaryData address)
{
	Weft__Fabric__Destination *destination =
		new_message(&weft__fabric__destination__descriptor);
	const Weft__LeafState *leaf = find_leaf(snapshot, origin);

	destination->address = address;
	if (leaf) {
		destination->router_id = leaf->router_id;
		destination->asn = leaf->asn;
	}
	return destination;
}

/* The colour that carries most of the class. An idle class has its leased or configured one. */
static uint32_t main_color(const Weft__Snapshot *snapshot, const Weft__ClassState *class)
{
	uint32_t best = class->lease ? class->lease->value : class->color;
	uint64_t most = 0;

	for (size_t c = 0; c < snapshot->n_colors; c++) {
		uint64_t sum = 0;

		for (size_t i = 0; i < class->n_demands; i++)
			if (class->demands[i]->color == snapshot->colors[c]->number)
				sum += class->demands[i]->bytes_per_s;
		if (sum > most) {
			most = sum;
			best = snapshot->colors[c]->number;
		}
	}
	return best;
}

static Weft__Fabric__Class *new_class(const Weft__Snapshot *snapshot, const Weft__ClassState *state,
				      size_t max_demands)
{
	Weft__Fabric__Class *class = new_message(&weft__fabric__class__descriptor);

	class->id = telemetry_class_id(state->sequence, state->tenant);
	class->sequence = state->sequence;
	class->tenant = new_text(state->tenant);
	class->match = new_text(state->matches);
	class->automatic = !state->color && snapshot->table;
	class->color = main_color(snapshot, state);
	if (state->lease)
		class->placer = WEFT__FABRIC__PLACER__PLACER_CONTROLLER;
	else if (!state->color)
		class->placer = WEFT__FABRIC__PLACER__PLACER_SWITCH;

	class->n_demands = MIN(state->n_demands, max_demands);
	class->demands = new_list(class->n_demands);
	for (size_t i = 0; i < class->n_demands; i++) {
		Weft__Fabric__Demand *demand = new_message(&weft__fabric__demand__descriptor);
		const Weft__Demand *measured = state->demands[i];

		demand->destination =
			new_destination(snapshot, measured->origin, measured->destination);
		demand->color = measured->color;
		demand->bytes_per_s = bounded(measured->bytes_per_s);
		class->demands[i] = demand;
		if (class->automatic)
			class->closed_colors |= colors_without_route(snapshot, measured->origin);
	}
	return class;
}

static void add_classes(Weft__Fabric__Telemetry *report, const Weft__Snapshot *snapshot)
{
	size_t demands_left = FABRIC_MAX_DEMANDS;

	report->n_classes = MIN(snapshot->n_classes, FABRIC_MAX_CLASSES);
	report->classes = new_list(report->n_classes);
	for (size_t i = 0; i < report->n_classes; i++) {
		report->classes[i] = new_class(snapshot, snapshot->classes[i], demands_left);
		demands_left -= report->classes[i]->n_demands;
	}
}

/* Returns the port's index in the report, or n_links if it is not a fabric link. */
static size_t link_of(const Weft__Fabric__Telemetry *report, uint32_t ifindex)
{
	size_t link = 0;

	while (link < report->n_links && report->links[link]->ifindex != ifindex)
		link++;
	return link;
}

static ProtobufCBinaryData allowed_links(const Weft__Fabric__Telemetry *report,
					 const Weft__TrackedFlow *flow)
{
	ProtobufCBinaryData bits = { howmany(report->n_links, NBBY), NULL };

	bits.data = report_alloc(&memory, bits.len, 1);
	for (size_t i = 0; i < flow->n_usable_ifindexes; i++) {
		size_t link = link_of(report, flow->usable_ifindexes[i]);

		if (link < report->n_links)
			setbit(bits.data, link);
	}
	return bits;
}

static Weft__Fabric__Placer placer_of(const Weft__TrackedFlow *flow)
{
	if (flow->placer == WEFT__PLACER__PLACER_CONTROLLER)
		return WEFT__FABRIC__PLACER__PLACER_CONTROLLER;
	return flow->placer == WEFT__PLACER__PLACER_HASH ? WEFT__FABRIC__PLACER__PLACER_RULE
							 : WEFT__FABRIC__PLACER__PLACER_SWITCH;
}

/* The ingress port's speed, or 0 if unknown. A BGP neighbour's is, as it may have more links. */
static uint64_t sender_speed(const Weft__Snapshot *snapshot, const Weft__TrackedFlow *flow)
{
	for (size_t i = 0; i < snapshot->n_links; i++)
		if (snapshot->links[i]->ifindex == flow->in_ifindex &&
		    !snapshot->links[i]->neighbor)
			return bounded(snapshot->links[i]->speed_bytes_per_s);
	return 0;
}

static void add_flows(Weft__Fabric__Telemetry *report, const Weft__Snapshot *snapshot)
{
	report->flows = new_list(snapshot->n_large_flows);
	for (size_t i = 0; i < snapshot->n_large_flows && report->n_flows < FABRIC_MAX_FLOWS; i++) {
		const Weft__TrackedFlow *tracked = snapshot->large_flows[i];
		size_t link = link_of(report, tracked->ifindex);
		Weft__Fabric__Flow *flow;

		if (link == report->n_links)
			continue;
		flow = report->flows[report->n_flows++] =
			new_message(&weft__fabric__flow__descriptor);
		flow->id = tracked->id;
		flow->source = tracked->source;
		flow->source_port = tracked->source_port;
		flow->protocol = tracked->protocol;
		flow->dest_port = tracked->dest_port;
		flow->sender_bytes_per_s = sender_speed(snapshot, tracked);
		flow->dest_qp = tracked->dest_qp ? tracked->dest_qp->value : 0;
		flow->destination =
			new_destination(snapshot, tracked->origin, tracked->destination);
		flow->bytes_per_s = bounded(tracked->bytes_per_s);
		flow->link = link;
		flow->allowed_links = allowed_links(report, tracked);
		flow->placer = placer_of(tracked);
		if (tracked->class_sequence)
			flow->class_id =
				telemetry_class_id(tracked->class_sequence, tracked->tenant);
	}
}

/* A spine without Weft says that it is drained only in its routes, which then have no weight. */
static void mark_unused_links(Weft__Fabric__Telemetry *report, const Weft__Snapshot *snapshot)
{
	bool used[FABRIC_MAX_LINKS + 1] = { 0 }, has_paths = false;

	for (size_t i = 0; i < snapshot->n_leaves; i++)
		for (size_t c = 0; c < snapshot->leaves[i]->n_colors; c++) {
			const Weft__ColorPaths *color = snapshot->leaves[i]->colors[c];

			has_paths |= color->n_paths > 0;
			for (size_t p = 0; p < color->n_paths; p++)
				used[link_of(report, color->paths[p]->ifindex)] = true;
		}
	for (size_t link = 0; has_paths && link < report->n_links; link++) {
		/* The paths are those of each leaf's busiest path set. A flow may have others. */
		for (size_t f = 0; !used[link] && f < report->n_flows; f++)
			used[link] = fabric_flow_may_use(report->flows[f], link);
		report->links[link]->unused = !used[link];
	}
}

static void add_findings(Weft__Fabric__Telemetry *report, bool problems)
{
	json_object *rows = health_findings(), *row;

	for_each_row (row, rows) {
		Weft__Fabric__Finding *finding;

		if (problems != !strcmp(get_text(row, "severity"), "problem"))
			continue;
		if (report->n_findings == FABRIC_MAX_FINDINGS) {
			report->findings_left_out++;
			continue;
		}
		finding = report->findings[report->n_findings++] =
			new_message(&weft__fabric__finding__descriptor);
		finding->is_problem = problems;
		finding->code = new_text(get_text(row, "code"));
		finding->port = new_text(get_text(row, "port"));
		finding->text = new_text(get_text(row, "text"));
		finding->remedy = new_text(get_text(row, "remedy"));
	}
}

/* The latest, if there are too many. */
static void add_events(Weft__Fabric__Telemetry *report)
{
	uint64_t read_ms;
	json_object *rows = health_take_changes(&read_ms);

	report->n_events = MIN(row_count(rows), FABRIC_MAX_EVENTS);
	report->events = new_list(report->n_events);
	for (size_t i = 0; i < report->n_events; i++) {
		const json_object *row =
			json_object_array_get_idx(rows, row_count(rows) - report->n_events + i);
		Weft__Fabric__Event *event = new_message(&weft__fabric__event__descriptor);

		event->age_ms = get_number(row, "ageMs") + monotonic_ms() - read_ms;
		event->time = new_text(get_text(row, "time"));
		event->what = new_text(get_text(row, "what"));
		event->why = new_text(get_text(row, "why"));
		report->events[i] = event;
	}
	json_object_put(rows);
}

Weft__Fabric__Telemetry *telemetry_build(const Weft__Snapshot *snapshot)
{
	Weft__Fabric__Telemetry *report;

	report_init(&memory);
	report = new_message(&weft__fabric__telemetry__descriptor);
	report->router_id = snapshot->router_id;
	report->asn = snapshot->asn;
	add_links(report, snapshot);
	add_prefixes(report, snapshot);
	add_colors(report, snapshot);
	add_classes(report, snapshot);
	add_flows(report, snapshot);
	mark_unused_links(report, snapshot);
	report->checked = health_findings() != NULL;
	report->findings = new_list(FABRIC_MAX_FINDINGS);
	add_findings(report, true);
	add_findings(report, false);
	add_events(report);
	return report;
}

void telemetry_release(void)
{
	report_free(&memory);
}
