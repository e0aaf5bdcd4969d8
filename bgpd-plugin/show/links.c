// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric links" */
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/show.h"

#define NS_PER_US 1000

bool weft_link_is_kept(const struct interface *ifp)
{
	const struct weft_member port = weft_member_on(ifp);
	struct weft_pathlist *pathlist;

	if (!weft_link_of(&port).loss_ppm)
		return false;
	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link) {
		const struct weft_paths *paths = &pathlist->paths;
		const struct weft_ucmp *ucmp = weft_pathlist_ucmp(pathlist);

		/* With one path there is nothing to choose. Our neighbours are told of the loss. */
		if (!ucmp || paths->member_count < 2)
			continue;
		for (size_t cell = 0; cell < paths->member_count * paths->class_count; cell++)
			if (ucmp->reasons[cell] == WEFT_REASON_LEAST_BAD &&
			    paths->members[cell % paths->member_count].nexthop.ifindex ==
				    port.nexthop.ifindex)
				return true;
	}
	return false;
}

static const char *health_name(const struct weft_link_health *health,
			       const Weft__PortHealth *watched)
{
	if (health->sent_ppm || health->received_ppm)
		return "lossy";
	if (weft_flaps_hold(&health->flaps, weft_now_ms()))
		return "flapping";
	if (!watched)
		return NULL;
	return watched->compared ? "good" : "unverified";
}

static void put_loss(struct weft_output *out, const char *label, const char *key, uint32_t ppm)
{
	weft_put_optional(out, NULL, key, ppm, ppm);
	if (ppm)
		weft_put_format(out, label, NULL, "%.3g%%", ppm * 100.0 / WEFT_ALL_PPM);
	else
		weft_put_text(out, label, NULL, NULL);
}

static void put_health(struct weft_output *out, const struct interface *ifp,
		       const Weft__PortHealth *watched)
{
	struct weft_link_health health = weft_link_health_of(ifp);

	weft_put_bool(out, "Channel", "channel", watched && watched->heard);
	weft_put_text(out, "Health", "health", health_name(&health, watched));
	put_loss(out, "Lost out", "sentLossPpm", health.sent_ppm);
	put_loss(out, "Lost in", "receivedLossPpm", health.received_ppm);
	weft_put_optional(out, NULL, "damagedPackets", watched,
			  watched ? watched->damaged_packets : 0);
}

static void put_link(struct weft_output *out, const struct interface *ifp,
		     const Weft__PortState *port)
{
	const struct weft_member member = weft_member_on(ifp);
	const struct weft_link link = weft_link_of(&member);
	const Weft__PortLoad *load = port->load;
	struct weft_bandwidth quality = { 0 };

	weft_put_text(out, "Port", "interface", ifp->name);
	weft_put_bool(out, "Up", "up", port->up);
	weft_put_speed(out, link.speed_bytes_per_s);
	put_health(out, ifp, port->health);
	weft_put_percent(out, "Used", "utilizationPercent", load ? load->utilization_percent : 0,
			 load ? 100 : 0);
	if (load) {
		weft_put_number(out, "Queue bytes", "queueBytes", load->queue_bytes);
		weft_put_format(out, "Latency", NULL, "%" PRIu64 "us",
				load->latency_ns / NS_PER_US);
		weft_put_number(out, NULL, "latencyNs", load->latency_ns);
	} else {
		weft_put_text(out, "Queue bytes", NULL, NULL);
		weft_put_text(out, "Latency", NULL, NULL);
	}
	weft_put_percent(out, "Paused", "pausedPercent", load ? load->paused_percent : 0,
			 load ? 100 : 0);
	weft_put_percent(out, "Marked", "ecnMarkedPercent", load ? load->marked_percent : 0,
			 load ? 100 : 0);
	weft_put_percent(out, "Congestion", "congestionPercent",
			 load ? load->congestion_permille : 0, load ? 1000 : 0);
	weft_put_congestion(out, "Announced", "announcedCongestionPercent", link.congestion);
	if (link.congestion.present)
		quality = weft_bandwidth_of(
			weft_bandwidth_round((double)link.speed_bytes_per_s *
					     (1 - weft_congestion_fraction(link.congestion))));
	weft_put_bandwidth(out, "Quality", "qualityBitsPerSec", quality);
}

int weft_draw_links(struct weft_view *view)
{
	const Weft__ShimStatus *shim = view->reply->shim;

	if (!shim)
		return weft_show_refuse(&view->out, weft_view_no_shim_reason(view));
	weft_open_table(&view->out, "links");
	for (size_t i = 0; i < shim->n_ports; i++) {
		const struct interface *ifp =
			if_lookup_by_index((ifindex_t)shim->ports[i]->ifindex, view->bgp->vrf_id);

		if (!ifp)
			continue;
		weft_open_row(&view->out);
		put_link(&view->out, ifp, shim->ports[i]);
	}
	weft_close_table(&view->out);
	return CMD_SUCCESS;
}
