// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/state/links.h"
#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/state/stack.h"
#include "core/bond.h"
#include "core/flow.h"

#define ZEBRA_CONFIG_WAIT_S 60

#define LOSS_STALE_MS 5000
/* A rate of loss wavers. Weights follow it only when it has changed by this factor. */
#define LOSS_STEP 3

DEFINE_MTYPE_STATIC(WEFT, WEFT_LINK, "Weft link");

PREDECL_HASH(links);

struct link {
	struct links_item item;
	ifindex_t ifindex;
	ifindex_t parent; /* whose speed it shares, or 0 */
	uint32_t epoch;
	bool up;
	bool has_third_party;
	uint64_t speed_bytes_per_s;
	uint32_t bandwidth_mbits; /* FRR's, or 0 */
	bool configured;	  /* by that, or by our own command */
	bool overridden;	  /* zebra would give it another speed */
	struct weft_congestion congestion, reported;
	struct weft_link_health health;
	uint32_t weighed_ppm; /* what the weights go by */
};

static int link_compare(const struct link *a, const struct link *b)
{
	return numcmp(a->ifindex, b->ifindex);
}

static uint32_t link_hash(const struct link *link)
{
	return weft_hash_step(0, link->ifindex);
}

DECLARE_HASH(links, struct link, item, link_compare, link_hash);

static const struct weft_link_events *events;
static struct links_head links;
/* One counter for all, so that a new port with an old ifindex has a new epoch too. */
static uint32_t last_epoch;
static uint32_t reading_ms;
static struct event *t_stale, *t_zebra_config, *t_loss_stale, *t_flaps;

static struct link *find(ifindex_t ifindex)
{
	return links_find(&links, &(struct link){ .ifindex = ifindex });
}

struct weft_member weft_member_on(const struct interface *ifp)
{
	const struct link *link = find(ifp->ifindex);

	return (struct weft_member){
		.nexthop.ifindex = ifp->ifindex,
		.vrf_id = ifp->vrf->vrf_id,
		.epoch = link ? link->epoch : 0,
	};
}

/* An interface whose "bandwidth" is below its parent's speed is taken to have that to itself. */
static const struct link *port_under(const struct link *link)
{
	for (int depth = 0; link->parent && depth < WEFT_MAX_NESTING; depth++) {
		const struct link *parent = find(link->parent);

		if (!parent ||
		    (link->configured && (!parent->speed_bytes_per_s ||
					  link->speed_bytes_per_s < parent->speed_bytes_per_s)))
			break;
		link = parent;
	}
	return link;
}

struct weft_link weft_link_of(const struct weft_member *member)
{
	const struct link *link = find((ifindex_t)member->nexthop.ifindex), *port;

	if (!link)
		return (struct weft_link){ 0 };
	port = port_under(link);
	return (struct weft_link){
		.alive = link->up && link->epoch == member->epoch,
		.port = weft_hash_step(0, port->ifindex),
		.speed_bytes_per_s = port->speed_bytes_per_s,
		.congestion = link->congestion,
		.loss_ppm = link->weighed_ppm,
	};
}

static struct interface *port_in_any_vrf(uint32_t ifindex)
{
	struct interface *ifp;
	struct vrf *vrf;

	RB_FOREACH (vrf, vrf_id_head, &vrfs_by_id) {
		ifp = ifindex ? if_lookup_by_index((ifindex_t)ifindex, vrf->vrf_id) : NULL;
		if (ifp)
			return ifp;
	}
	return NULL;
}

const char *weft_port_name(uint32_t ifindex)
{
	const struct interface *ifp = port_in_any_vrf(ifindex);

	return ifp ? ifp->name : NULL;
}

uint64_t weft_link_speed_bytes_per_s(const struct interface *ifp)
{
	const struct link *link = ifp ? find(ifp->ifindex) : NULL;

	return link ? link->speed_bytes_per_s : weft_port_speed_bytes_per_s(ifp);
}

static struct weft_speeds speeds_of(const struct link *link, const struct interface *ifp)
{
	return (struct weft_speeds){
		(weft_port_bandwidth_mbits(ifp) ?: link->bandwidth_mbits) * WEFT_BYTES_PER_MBIT,
		weft_port_reported_bytes_per_s(ifp),
	};
}

/* It has none unless it is a bond. */
static struct weft_bond members_of(const struct link *link)
{
	struct weft_bond bond = { 0 };

	for (ifindex_t ifindex = 0; (ifindex = weft_bond_member_after(link->ifindex, ifindex));) {
		const struct interface *ifp = port_in_any_vrf(ifindex);

		if (ifp && find(ifindex))
			weft_bond_add(&bond, speeds_of(find(ifindex), ifp), if_is_operative(ifp));
	}
	return bond;
}

/* Returns whether it has changed. */
static bool take_speed(struct link *link, const struct interface *ifp)
{
	const struct weft_speeds speeds = speeds_of(link, ifp);
	const struct weft_bond bond = members_of(link);
	uint64_t zebras = link->bandwidth_mbits * WEFT_BYTES_PER_MBIT ?: speeds.reported;
	uint64_t before = link->speed_bytes_per_s;

	link->configured = speeds.configured;
	link->speed_bytes_per_s = bond.members ? weft_bond_speed_bytes_per_s(&bond, speeds)
					       : speeds.configured ?: speeds.reported;
	link->overridden = link->speed_bytes_per_s != zebras;
	return link->speed_bytes_per_s != before;
}

void weft_links_each_override(void (*visit)(ifindex_t ifindex, uint64_t bytes_per_s, void *context),
			      void *context)
{
	struct link *link;

	frr_each (links, &links, link)
		if (link->overridden)
			visit(link->ifindex, link->speed_bytes_per_s, context);
}

void weft_links_review(void)
{
	bool changed = false;
	struct link *link;

	frr_each (links, &links, link) {
		const struct interface *ifp = port_in_any_vrf(link->ifindex);

		changed |= ifp && take_speed(link, ifp);
	}
	if (changed)
		events->changed();
}

static void give_up_bandwidths(struct event *event)
{
	struct link *link;

	frr_each (links, &links, link) {
		struct interface *ifp = port_in_any_vrf(link->ifindex);

		if (ifp)
			weft_link_changed(ifp);
	}
}

void weft_links_zebra_came(void)
{
	event_cancel(&t_zebra_config);
	if (links_count(&links))
		event_add_timer(bm->master, give_up_bandwidths, NULL, ZEBRA_CONFIG_WAIT_S,
				&t_zebra_config);
}

static bool sysfs_has(const char *name, const char *entry, const char *suffix)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/class/net/%s/%s%s", name, entry, suffix);
	return !access(path, F_OK);
}

/*
 * zebra gives the index of a linked interface, but not what it is. Only sysfs tells a VLAN's port
 * from a veth's far end, from the CPU's link to a switch chip, and from a bridge of many ports.
 */
static ifindex_t parent_of(const struct interface *ifp)
{
	char parent[IF_NAMESIZE];

	if (!ifp->link_ifindex || !if_indextoname(ifp->link_ifindex, parent) ||
	    !sysfs_has(ifp->name, "lower_", parent) || sysfs_has(ifp->name, "device", "") ||
	    sysfs_has(parent, "bridge", ""))
		return 0;
	return ifp->link_ifindex;
}

/* Only the direction that we send in is ours to drain. Returns whether the weights must follow. */
static bool weigh_health(struct link *link)
{
	uint32_t before = link->weighed_ppm, ppm = link->health.sent_ppm;

	if (weft_flaps_hold(&link->health.flaps, weft_now_ms()))
		ppm = MAX(ppm, WEFT_FLAP_LOSS_PPM);
	if (ppm > before * LOSS_STEP || ppm * LOSS_STEP < before)
		link->weighed_ppm = ppm;
	return link->weighed_ppm != before;
}

static void announce_health(const struct link *link, const char *what, const char *why)
{
	const char *name = weft_port_name(link->ifindex) ?: "a lost port";

	weft_event_change(LOG_WARNING, why, "%s %s", name, what);
}

static void end_flap_holds(struct event *event)
{
	bool changed = false;
	struct link *link;

	frr_each (links, &links, link) {
		if (weft_flaps_hold(&link->health.flaps, weft_now_ms())) {
			event_add_timer(bm->master, end_flap_holds, NULL, 1, &t_flaps);
		} else if (link->health.flaps.held_until_ms) {
			link->health.flaps.held_until_ms = 0;
			announce_health(link, "is steady again", "it has stopped flapping");
			weigh_health(link);
			changed = true;
		}
	}
	if (changed)
		events->changed();
}

void weft_link_forget_flaps(const struct interface *only)
{
	bool changed = false;
	struct link *link;

	frr_each (links, &links, link) {
		if (only && only->ifindex != link->ifindex)
			continue;
		if (link->health.flaps.held_until_ms) {
			announce_health(link, "is steady again", "its dampening was cleared");
			changed = true;
		}
		link->health.flaps = (struct weft_flaps){ 0 };
		weigh_health(link);
	}
	if (changed)
		events->changed();
}

static void note_flap(struct link *link)
{
	bool was_held = link->health.flaps.held_until_ms;
	char why[64];

	weft_flaps_note(&link->health.flaps, weft_now_ms());
	if (was_held || !link->health.flaps.held_until_ms)
		return;
	snprintf(why, sizeof(why), "it has gone down %u times", link->health.flaps.count);
	announce_health(link, "is flapping", why);
	weigh_health(link);
	event_add_timer(bm->master, end_flap_holds, NULL, 1, &t_flaps);
}

static void take_rate(const struct link *link, uint32_t *ppm, uint32_t reported, const char *verb)
{
	char why[64];

	snprintf(why, sizeof(why), "it loses %.3g%% of what it %s", reported * 100.0 / WEFT_ALL_PPM,
		 verb);
	if (!*ppm != !reported)
		announce_health(link, reported ? "is lossy" : "has recovered", why);
	*ppm = reported;
}

static void forget_loss(struct event *event)
{
	weft_links_take_loss(&(Weft__LossReport)WEFT__LOSS_REPORT__INIT);
}

void weft_links_take_loss(const Weft__LossReport *report)
{
	bool changed = false;
	struct link *link;

	frr_each (links, &links, link) {
		Weft__LinkLoss loss = WEFT__LINK_LOSS__INIT;

		for (size_t i = 0; i < report->n_links; i++)
			if (report->links[i]->ifindex == (uint32_t)link->ifindex)
				loss = *report->links[i];
		take_rate(link, &link->health.sent_ppm, MIN(loss.sent_ppm, WEFT_ALL_PPM), "sends");
		take_rate(link, &link->health.received_ppm, MIN(loss.received_ppm, WEFT_ALL_PPM),
			  "receives");
		changed |= weigh_health(link);
	}
	event_cancel(&t_loss_stale);
	if (report->n_links)
		event_add_timer_msec(bm->master, forget_loss, NULL, LOSS_STALE_MS, &t_loss_stale);
	if (changed)
		events->changed();
}

struct weft_link_health weft_link_health_of(const struct interface *ifp)
{
	const struct link *link = find(ifp->ifindex);

	return link ? link->health : (struct weft_link_health){ 0 };
}

bool weft_link_is_flapping(ifindex_t ifindex)
{
	const struct link *link = find(ifindex);

	return link && weft_flaps_hold(&link->health.flaps, weft_now_ms());
}

static void announce_state(const struct interface *ifp, bool up)
{
	if (up)
		weft_event_change(LOG_NOTICE, "it has a carrier", "%s is up", ifp->name);
	else
		weft_event_change(LOG_WARNING,
				  if_is_up(ifp) ? "it has no carrier" : "it is shut down",
				  "%s is down", ifp->name);
}

int weft_link_changed(struct interface *ifp)
{
	bool up = if_is_operative(ifp), changed;
	const struct interface *bond = port_in_any_vrf(weft_stacking_of(ifp->ifindex).bond);
	ifindex_t parent = parent_of(ifp);
	struct link *link = find(ifp->ifindex);

	if (!link) {
		link = XCALLOC(MTYPE_WEFT_LINK, sizeof(*link));
		link->ifindex = ifp->ifindex;
		links_add(&links, link);
	}
	/* A new zebra reports its ports before it has been told their "bandwidth". */
	if (ifp->bandwidth || !t_zebra_config)
		link->bandwidth_mbits = ifp->bandwidth;
	changed = take_speed(link, ifp);
	if (bond && find(bond->ifindex))
		changed |= take_speed(find(bond->ifindex), bond);
	if (!changed && up == link->up && parent == link->parent)
		return 0;

	if (up != link->up && link->epoch && weft_any_mode_is_set())
		announce_state(ifp, up);
	if (up && !link->up)
		link->epoch = ++last_epoch;
	if (!up && link->up && weft_any_mode_is_set())
		note_flap(link);
	link->up = up;
	link->parent = parent;
	events->changed();
	return 0;
}

void weft_link_note_third_party(uint32_t ifindex)
{
	struct link *link = find((ifindex_t)ifindex);

	if (link)
		link->has_third_party = true;
}

void weft_link_lost_sessions(const struct interface *ifp)
{
	struct link *link = find(ifp->ifindex);

	if (!link || !link->up || !if_is_operative(ifp) || link->has_third_party)
		return;
	link->epoch = ++last_epoch;
	events->changed();
}

int weft_link_deleted(struct interface *ifp)
{
	struct link *link = find(ifp->ifindex);

	if (link) {
		links_del(&links, link);
		XFREE(MTYPE_WEFT_LINK, link);
		events->changed();
	}
	return 0;
}

/* Also runs when a report is overdue, and then finds that nothing has been reported. */
static void take_reported(struct event *event)
{
	bool changed = false;
	struct link *link;

	frr_each (links, &links, link) {
		changed |= link->reported.present != link->congestion.present ||
			   link->reported.permille != link->congestion.permille;
		link->congestion = link->reported;
		link->reported = (struct weft_congestion){ 0 };
	}
	if (changed)
		events->congestion_changed();
}

uint32_t weft_links_reading_ms(void)
{
	return reading_ms;
}

void weft_links_take(const Weft__LinkReport *report)
{
	reading_ms = report->reading_ms;
	for (size_t i = 0; i < report->n_links; i++) {
		struct link *link = find((ifindex_t)report->links[i]->ifindex);

		if (link)
			link->reported = weft_congestion_of(report->links[i]->permille / 1000.0);
	}
	take_reported(NULL);
	event_cancel(&t_stale);
	event_add_timer_msec(bm->master, take_reported, NULL,
			     weft_config_of(weft_sensing_instance())->dynamic.sensor.stale_ms,
			     &t_stale);
}

void weft_links_init(const struct weft_link_events *link_events)
{
	events = link_events;
}

void weft_links_stop(void)
{
	event_cancel(&t_loss_stale);
	event_cancel(&t_flaps);
	event_cancel(&t_zebra_config);
	event_cancel(&t_stale);
}

void weft_links_fini(void)
{
	struct link *link;

	while ((link = links_pop(&links)))
		XFREE(MTYPE_WEFT_LINK, link);
}
