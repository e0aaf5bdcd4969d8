// SPDX-License-Identifier: GPL-2.0-or-later
/* The metrics that come from the shim's snapshot. */
#include <math.h>

#include "agent/metrics.h"
#include "agent/names.h"
#include "agent/shim.h"
#include "core/arrays.h"

struct metric {
	const char *name, *help;
};

static void write_links(struct exposition *out, const Weft__Snapshot *snapshot)
{
	static const struct metric metrics[] = {
		{ "weft_link_up", "Whether the port has a carrier." },
		{ "weft_link_session_up", "Whether the port's BGP session is established." },
		{ "weft_link_speed_bytes_per_second", "The port's speed." },
		{ "weft_link_sent_bytes_per_second", "What has left the port lately." },
		{ "weft_link_queue_bytes", "What is waiting to leave the port." },
		{ "weft_link_congestion_ratio", "The port's congestion, in dynamic mode." },
		{ "weft_link_channel_up", "Whether the neighbor is heard on the channel." },
		{ "weft_link_flapping", "Whether the port is held out for going down too often." },
		{ "weft_link_sent_loss_ratio", "What a lossy link loses on the way out, else 0." },
		{ "weft_link_received_loss_ratio",
		  "What a lossy link loses on the way in, else 0." },
	};

	for (size_t which = 0; which < COUNT(metrics); which++) {
		expose_metric(out, metrics[which].name, metrics[which].help);
		for (size_t i = 0; i < snapshot->n_links; i++) {
			const Weft__LinkState *link = snapshot->links[i];
			const Weft__Neighbor *neighbor = link->neighbor;
			const Weft__Number *permille = link->congestion_permille;
			const Weft__LinkLoss *loss = link->health ? link->health->loss : NULL;
			const double values[COUNT(metrics)] = {
				link->up,
				neighbor ? (double)neighbor->established : NAN,
				link->speed_bytes_per_s ? (double)link->speed_bytes_per_s : NAN,
				(double)link->sent_bytes_per_s,
				(double)link->queue_bytes,
				permille ? permille->value / 1000.0 : NAN,
				link->health ? (double)link->health->heard : NAN,
				neighbor ? (double)neighbor->flapping : NAN,
				loss ? loss->sent_ppm / 1e6 : NAN,
				loss ? loss->received_ppm / 1e6 : NAN,
			};

			if (!isnan(values[which]))
				expose_sample(
					out, values[which], "port", link->name, "neighbor",
					neighbor ? neighbor->hostname : "", "color",
					color_name(snapshot, neighbor ? neighbor->color : 0).text,
					NULL);
		}
	}
}

static void write_colors(struct exposition *out, const Weft__Snapshot *snapshot, bool offered)
{
	for (size_t i = 0; i < snapshot->n_leaves; i++) {
		const Weft__LeafState *leaf = snapshot->leaves[i];

		for (size_t j = 0; j < leaf->n_colors; j++) {
			const Weft__ColorPaths *color = leaf->colors[j];

			if (color->capacity_share > 0 && (!offered || leaf->offer_reason[0]))
				expose_sample(
					out, offered ? color->offered_share : color->capacity_share,
					"leaf", leaf_name(leaf).text, "color",
					color_name(snapshot, color->color).text, NULL);
		}
	}
}

static void write_paths(struct exposition *out, const Weft__Snapshot *snapshot,
			const Weft__LeafState *leaf, bool measured)
{
	for (size_t i = 0; i < leaf->n_colors; i++) {
		const Weft__ColorPaths *color = leaf->colors[i];
		bool used = false;

		for (size_t j = 0; j < color->n_paths; j++)
			used |= color->paths[j]->measured_share > 0;
		for (size_t j = 0; j < color->n_paths && (used || !measured); j++) {
			const Weft__PathShare *path = color->paths[j];

			expose_sample(out, measured ? path->measured_share : path->wanted_share,
				      "leaf", leaf_name(leaf).text, "color",
				      color_name(snapshot, color->color).text, "port",
				      port_name(snapshot, path->ifindex).text, NULL);
		}
	}
}

static void write_shares(struct exposition *out, const Weft__Snapshot *snapshot)
{
	expose_metric(out, "weft_color_capacity_ratio", "A color's part of the weights to a leaf.");
	write_colors(out, snapshot, false);
	expose_metric(out, "weft_color_offered_ratio",
		      "A color's part of the new queue pairs to a leaf.");
	write_colors(out, snapshot, true);
	expose_metric(out, "weft_path_wanted_ratio",
		      "A port's part of a color's weights to a leaf.");
	for (size_t i = 0; i < snapshot->n_leaves; i++)
		write_paths(out, snapshot, snapshot->leaves[i], false);
	expose_metric(out, "weft_path_measured_ratio",
		      "A port's part of a color's recent bytes to a leaf.");
	for (size_t i = 0; i < snapshot->n_leaves; i++)
		write_paths(out, snapshot, snapshot->leaves[i], true);
}

static void write_class(struct exposition *out, const Weft__Snapshot *snapshot,
			const Weft__ClassState *class, uint32_t color)
{
	double bytes_per_s = 0;

	for (size_t i = 0; i < class->n_demands; i++)
		if (class->demands[i]->color == color)
			bytes_per_s += (double)class->demands[i]->bytes_per_s;
	if (bytes_per_s > 0)
		expose_sample(out, bytes_per_s, "class", number_name(class->sequence).text,
			      "tenant", class->tenant, "color", color_name(snapshot, color).text,
			      NULL);
}

static void write_classes(struct exposition *out, const Weft__Snapshot *snapshot)
{
	size_t leased_classes = 0, leased_flows = 0;

	expose_metric(out, "weft_class_bytes_per_second",
		      "What the tracked flows of a class send over a color.");
	for (size_t i = 0; i < snapshot->n_classes; i++) {
		write_class(out, snapshot, snapshot->classes[i], 0);
		for (size_t j = 0; j < snapshot->n_colors; j++)
			write_class(out, snapshot, snapshot->classes[i],
				    snapshot->colors[j]->number);
		leased_classes += snapshot->classes[i]->lease != NULL;
	}
	for (size_t i = 0; i < snapshot->n_large_flows; i++)
		leased_flows += snapshot->large_flows[i]->lease != NULL;
	expose_metric(out, "weft_decisions", "The controller's decisions that are in force.");
	expose_sample(out, (double)leased_classes, "kind", "class", NULL);
	expose_sample(out, (double)leased_flows, "kind", "flow", NULL);
	expose_value(out, "weft_large_flows", "Large flows that enter the fabric here.",
		     (double)snapshot->n_large_flows);
}

static void write_placers(struct exposition *out, const Weft__Snapshot *snapshot)
{
	static const char *const names[] = {
		[WEFT__PLACER__PLACER_HASH] = "hash",
		[WEFT__PLACER__PLACER_AGENT] = "agent",
		[WEFT__PLACER__PLACER_CONTROLLER] = "controller",
		[WEFT__PLACER__PLACER_SHIM] = "shim",
	};

	expose_metric(out, "weft_placed_flows", "Large flows, by who chose their port.");
	for (size_t placer = 0; placer < COUNT(names); placer++) {
		size_t count = 0;

		for (size_t i = 0; i < snapshot->n_large_flows; i++)
			count += (size_t)snapshot->large_flows[i]->placer == placer;
		expose_sample(out, (double)count, "by", names[placer], NULL);
	}
}

static void write_flow_table(struct exposition *out, const Weft__FlowTable *table)
{
	expose_value(out, "weft_queue_pairs_total", "New queue pairs in classes with color auto.",
		     (double)table->new_queue_pairs);
	expose_metric(out, "weft_flow_moves_total",
		      "Flows that changed color or port, in a gap or forced.");
	expose_sample(out, (double)table->moves, "how", "gap", NULL);
	expose_sample(out, (double)table->forced_moves, "how", "forced", NULL);
	expose_value(out, "weft_flow_fallbacks_total",
		     "Flows that returned to their hash because their place lost its path.",
		     (double)table->fallbacks);
	expose_value(out, "weft_untracked_packets_total",
		     "Packets of color auto that found no room in the flow table.",
		     (double)table->untracked_packets);
	expose_value(out, "weft_expired_leases_total",
		     "Times that advice or decisions ran out without being renewed.",
		     (double)table->expired_leases);
	expose_value(out, "weft_refused_decisions_total", "Decisions that weft-shim refused.",
		     (double)table->refused_decisions);
}

static void write_usage(struct exposition *out, const Weft__ShimStatus *status,
			const Weft__FlowTable *flows, bool limit)
{
	const struct {
		const char *name;
		const Weft__Usage *usage;
	} tables[] = {
		{ "routes", status->routes },
		{ "groups", status->groups },
		{ "rules", status->rules },
		{ "buckets", status->entries },
		{ "flows", flows ? flows->entries : NULL },
	};

	for (size_t i = 0; i < COUNT(tables); i++)
		if (tables[i].usage)
			expose_sample(
				out,
				(double)(limit ? tables[i].usage->limit : tables[i].usage->used),
				"table", tables[i].name, NULL);
}

static void write_status(struct exposition *out, const Weft__ShimStatus *status,
			 const Weft__FlowTable *flows)
{
	expose_metric(out, "weft_table_entries", "What is in use of a table of the back end.");
	write_usage(out, status, flows, false);
	expose_metric(out, "weft_table_limit_entries", "The size of a table of the back end.");
	write_usage(out, status, flows, true);
	expose_value(out, "weft_shim_problems",
		     "What weft-shim has not programmed as it was asked.",
		     (double)status->n_problems);
	expose_value(out, "weft_group_writes_total", "Bucket tables written.",
		     (double)status->group_writes);
	expose_value(out, "weft_dropped_packets_total",
		     "Packets dropped by a route, or for want of a path in their class.",
		     (double)status->dropped_packets);
	expose_metric(out, "weft_punted_packets_total", "Packets left to the kernel.");
	for (size_t i = 0; i < status->n_punts; i++)
		expose_sample(out, (double)status->punts[i]->packets, "reason",
			      status->punts[i]->name, NULL);
}

void metrics_write_switch(struct exposition *out)
{
	const Weft__Snapshot *snapshot = shim_snapshot();

	if (!snapshot)
		return;
	expose_metric(out, "weft_switch_info", "The switch's name, and its shim's back end.");
	expose_sample(out, 1, "hostname", snapshot->hostname, "backend",
		      snapshot->status ? snapshot->status->backend : "", NULL);
	write_links(out, snapshot);
	write_shares(out, snapshot);
	write_classes(out, snapshot);
	write_placers(out, snapshot);
	if (snapshot->table)
		write_flow_table(out, snapshot->table);
	if (snapshot->status)
		write_status(out, snapshot->status, snapshot->table);
}
