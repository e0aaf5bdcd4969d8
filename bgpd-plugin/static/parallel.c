// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/static/parallel.h"
#include "bgpd-plugin/state/neighbors.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_PARALLEL, "Weft parallel links");

struct port {
	ifindex_t ifindex;
	uint32_t class_id;
};

static struct port *ports;
static size_t port_count;

static int by_ifindex(const void *a, const void *b)
{
	return numcmp(((const struct port *)a)->ifindex, ((const struct port *)b)->ifindex);
}

static uint32_t class_of(uint32_t position, uint32_t count)
{
	return WEFT_CLASS_FIRST_PARALLEL | count << 8 | position;
}

static size_t list_links(struct bgp *bgp, struct weft_parallel_link *links)
{
	struct listnode *node;
	struct peer *peer;
	size_t count = 0;

	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer)) {
		const struct interface *port;
		uint32_t router_id;

		if (!CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE))
			continue;
		port = weft_peer_last_port(peer);
		router_id = weft_neighbor_of(peer)->last_router_id;
		if (port && port->ifindex && router_id && !if_is_loopback(port))
			links[count++] =
				(struct weft_parallel_link){ port->name, port->ifindex,
							     (uint64_t)peer->as << 32 | router_id };
	}
	return weft_parallel_links_number(links, count);
}

bool weft_parallel_refresh(void)
{
	const struct weft_static_config *statics = weft_static_config();
	bool is_spine = statics->pinning && !statics->uplink_count && !statics->tenant_count;
	struct bgp *bgp = is_spine ? bgp_get_default() : NULL;
	size_t room = bgp ? listcount(bgp->peer) + 1 : 1;
	struct weft_parallel_link *links = XCALLOC(MTYPE_TMP, room * sizeof(*links));
	struct port *found = XCALLOC(MTYPE_WEFT_PARALLEL, room * sizeof(*found));
	size_t count = bgp ? list_links(bgp, links) : 0;
	bool changed;

	for (size_t i = 0; i < count; i++)
		found[i] = (struct port){ (ifindex_t)links[i].ifindex,
					  class_of(links[i].position, links[i].count) };
	qsort(found, count, sizeof(*found), by_ifindex);
	changed =
		count != port_count || (count && memcmp(found, ports, count * sizeof(*found)) != 0);
	XFREE(MTYPE_TMP, links);
	weft_parallel_fini();
	ports = found;
	port_count = count;
	return changed;
}

void weft_parallel_fini(void)
{
	XFREE(MTYPE_WEFT_PARALLEL, ports);
	port_count = 0;
}

uint32_t weft_parallel_class(ifindex_t ifindex)
{
	const struct port key = { .ifindex = ifindex };
	const struct port *port =
		port_count ? bsearch(&key, ports, port_count, sizeof(key), by_ifindex) : NULL;

	return port ? port->class_id : WEFT_DEFAULT_CLASS;
}

bool weft_parallel_any(void)
{
	return port_count;
}

/* Returns how many links each next router has, or 0 if they differ. */
static uint32_t find_paths(const struct weft_path_snapshot *snapshot, uint32_t *classes)
{
	uint32_t count = 0;

	for (size_t i = 0; i < snapshot->paths.member_count; i++) {
		if (!snapshot->eligible[i] || !snapshot->signals[i].link_bytes_per_s)
			continue;
		classes[i] = weft_parallel_class((ifindex_t)snapshot->members[i].nexthop.ifindex);
		if (!classes[i] || (count && count != weft_parallel_count(classes[i])))
			return 0;
		count = weft_parallel_count(classes[i]);
	}
	return count;
}

void weft_parallel_add(struct weft_path_snapshot *snapshot)
{
	uint32_t classes[WEFT_SNAPSHOT_MAX] = { WEFT_DEFAULT_CLASS }, count;

	/* Until the next refresh, a switch that has just been given uplinks has both kinds. */
	if (!port_count || weft_static_config()->uplink_count || snapshot->unshared_reason)
		return;
	count = find_paths(snapshot, classes);
	for (uint32_t position = 0; position < count; position++) {
		const struct weft_class class = { class_of(position, count), WEFT_DEFAULT_CLASS };
		uint8_t *eligible = NULL;

		for (size_t i = 0; i < snapshot->paths.member_count; i++) {
			if (classes[i] != class.id)
				continue;
			eligible = eligible ?: weft_path_snapshot_add_class(snapshot, class);
			eligible[i] = true;
		}
	}
}
