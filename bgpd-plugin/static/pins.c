// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/static/pins.h"
#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/neighbors.h"

/* A session counts once it has sent End-of-RIB, or has had this long to. */
#define SETTLE_MS 1000
#define POLL_MS 50

DEFINE_MTYPE_STATIC(WEFT, WEFT_PINS, "Weft pins of a prefix");

static struct {
	size_t count;
	ifindex_t ifindexes[WEFT_MAX_UPLINKS];
	uint64_t changed_ms[WEFT_MAX_UPLINKS];
	struct weft_uplinks live[AFI_MAX];
	uint32_t generation;
} uplinks;

static uint32_t amnesty;
static struct event *t_poll, *t_hold;

static int position_of(ifindex_t ifindex)
{
	for (size_t i = 0; i < uplinks.count; i++)
		if (uplinks.ifindexes[i] == ifindex)
			return (int)i;
	return -1;
}

bool weft_port_is_uplink(ifindex_t ifindex)
{
	return position_of(ifindex) >= 0;
}

static void poll_sessions(struct event *event)
{
	if (weft_uplinks_refresh())
		weft_refresh_routes();
}

/* The position of the uplink that the session has or last had, or -1 unless that port is up. */
static int position_of_session(const struct peer *peer)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	const struct interface *port;

	if (peer_established(peer->connection) && peer->nexthop.ifp)
		neighbor->last_ifindex = peer->nexthop.ifp->ifindex;
	port = if_lookup_by_index((ifindex_t)neighbor->last_ifindex, VRF_DEFAULT);
	return port && if_is_operative(port) ? position_of(port->ifindex) : -1;
}

static bool has_settled(const struct peer *peer, afi_t afi)
{
	return peer_established(peer->connection) &&
	       (CHECK_FLAG(peer->af_sflags[afi][SAFI_UNICAST], PEER_STATUS_EOR_RECEIVED) ||
		weft_now_ms() - weft_neighbor_of(peer)->established_ms >= SETTLE_MS);
}

/* A neighbour in graceful restart goes on forwarding, so its uplink stays as it was. */
static void note_session(struct weft_uplinks live[AFI_MAX], const struct peer *peer)
{
	bool established = peer_established(peer->connection);
	int position = established || CHECK_FLAG(peer->sflags, PEER_STATUS_NSF_WAIT)
			       ? position_of_session(peer)
			       : -1;

	for (afi_t afi = AFI_IP; position >= 0 && afi <= AFI_IP6; afi++) {
		bool settled = has_settled(peer, afi);

		if (!(established ? peer->afc_nego : peer->nsf)[afi][SAFI_UNICAST])
			continue;
		if (settled || weft_uplinks_have(&uplinks.live[afi], position))
			weft_uplinks_add(&live[afi], position);
		/* No hook tells of End-of-RIB, nor of a restart that has run out of time. */
		if (!settled)
			event_add_timer_msec(bm->master, poll_sessions, NULL, POLL_MS, &t_poll);
	}
}

static bool find_ports(const struct weft_static_config *statics)
{
	bool changed = uplinks.count != statics->uplink_count;

	uplinks.count = statics->uplink_count;
	for (size_t i = 0; i < uplinks.count; i++) {
		ifindex_t ifindex = ifname2ifindex(statics->uplinks[i], VRF_DEFAULT);

		changed |= ifindex != uplinks.ifindexes[i];
		uplinks.ifindexes[i] = ifindex;
	}
	uplinks.generation += changed;
	return changed;
}

static bool is_live(const struct weft_uplinks live[AFI_MAX], size_t position)
{
	return weft_uplinks_have(&live[AFI_IP], position) ||
	       weft_uplinks_have(&live[AFI_IP6], position);
}

bool weft_uplinks_refresh(void)
{
	const struct weft_static_config *statics = weft_static_config();
	struct weft_uplinks live[AFI_MAX] = { 0 };
	bool changed = find_ports(statics);
	struct listnode *node;
	struct peer *peer;

	if (uplinks.count && statics->pinning)
		for (ALL_LIST_ELEMENTS_RO(bgp_get_default()->peer, node, peer))
			note_session(live, peer);

	for (size_t i = 0; i < uplinks.count && statics->pinning; i++) {
		if (is_live(live, i) == is_live(uplinks.live, i))
			continue;
		uplinks.changed_ms[i] = weft_now_ms();
		weft_event_move(
			0, is_live(live, i) ? "its session is up" : "its session or port is down",
			"sources pinned to %s %s", statics->uplinks[i],
			is_live(live, i) ? "may use it" : "fall back");
	}
	changed |= memcmp(live, uplinks.live, sizeof(live)) != 0;
	memcpy(uplinks.live, live, sizeof(live));
	return changed;
}

bool weft_uplink_is_live(size_t position, afi_t afi)
{
	return weft_uplinks_have(&uplinks.live[afi], position);
}

uint64_t weft_uplink_changed_ms(size_t position)
{
	return uplinks.changed_ms[position];
}

void weft_pins_free(struct weft_prefix_pins **pins)
{
	XFREE(MTYPE_WEFT_PINS, *pins);
}

static void on_hold_over(struct event *event)
{
	weft_refresh_routes();
}

static void wake_at(uint64_t at_ms)
{
	unsigned long in_ms = at_ms - weft_now_ms() + 1;

	if (t_hold && event_timer_remain_msec(t_hold) > in_ms)
		event_cancel(&t_hold);
	event_add_timer_msec(bm->master, on_hold_over, NULL, (long)in_ms, &t_hold);
}

/*
 * A spine's own prefixes have only its uplink, and are no place for pins. A tenant's route is a
 * leaf's, however short its AS path.
 */
static bool find_paths(const struct weft_path_snapshot *snapshot, bool of_a_tenant, int *positions,
		       struct weft_uplinks *with_path)
{
	bool beyond_the_spines = false;

	for (size_t i = 0; i < snapshot->paths.member_count; i++) {
		const struct weft_signal *signal = &snapshot->signals[i];

		positions[i] =
			snapshot->eligible[i] && signal->link_bytes_per_s
				? position_of((ifindex_t)snapshot->members[i].nexthop.ifindex)
				: -1;
		if (positions[i] < 0)
			continue;
		weft_uplinks_add(with_path, positions[i]);
		beyond_the_spines |= of_a_tenant || !signal->from_origin;
	}
	return beyond_the_spines;
}

/* A drained uplink counts as down, and so leaves the other uplinks' pins alone. */
static struct weft_uplinks live_uplinks(struct bgp_dest *dest, const struct weft_uplinks *with_path)
{
	struct weft_uplinks live = uplinks.live[bgp_dest_table(dest)->afi];
	const struct bgp_path_info *path;

	for_each_path (path, dest) {
		const struct interface *port =
			weft_path_is_drained_here(path) ? weft_peer_port(path->peer) : NULL;
		int position = port ? position_of(port->ifindex) : -1;

		if (position >= 0 && !weft_uplinks_have(with_path, position))
			weft_uplinks_remove(&live, position);
	}
	return live;
}

void weft_pins_add(struct weft_path_snapshot *snapshot, struct bgp_dest *dest, bool of_a_tenant,
		   struct weft_prefix_pins **pins)
{
	struct weft_uplinks with_path = { 0 }, live;
	int positions[WEFT_SNAPSHOT_MAX];
	struct weft_pinning *pinning;

	if (!uplinks.count || !weft_static_config()->pinning ||
	    snapshot->paths.vrf_id != VRF_DEFAULT || snapshot->unshared_reason ||
	    !find_paths(snapshot, of_a_tenant, positions, &with_path)) {
		weft_pins_free(pins);
		return;
	}
	*pins = *pins ?: XCALLOC(MTYPE_WEFT_PINS, sizeof(**pins));
	if ((*pins)->generation != uplinks.generation)
		**pins = (struct weft_prefix_pins){ .generation = uplinks.generation };

	pinning = &(*pins)->pinning;
	if ((*pins)->amnesty != amnesty)
		weft_pinning_forgive(pinning);
	(*pins)->amnesty = amnesty;
	live = live_uplinks(dest, &with_path);
	weft_pinning_update(pinning, &live, &with_path, weft_static_config()->only_affected,
			    weft_now_ms());
	if (pinning->held_until_ms)
		wake_at(pinning->held_until_ms);

	for (size_t uplink = 0; uplink < uplinks.count; uplink++) {
		uint8_t *eligible;

		if (!weft_uplinks_have(&pinning->pinned, uplink))
			continue;
		eligible = weft_path_snapshot_add_class(
			snapshot,
			(struct weft_class){ WEFT_CLASS_FIRST_PIN + uplink, WEFT_DEFAULT_CLASS });
		for (size_t i = 0; i < snapshot->paths.member_count; i++)
			eligible[i] = positions[i] == (int)uplink;
	}
}

void weft_pins_forget_flaps(const struct interface *port)
{
	if (port ? !weft_port_is_uplink(port->ifindex) : !uplinks.count)
		return;
	amnesty++;
	weft_refresh_routes();
}

void weft_pins_stop(void)
{
	event_cancel(&t_poll);
	event_cancel(&t_hold);
}
