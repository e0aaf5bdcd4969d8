// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/static/ports.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/state/stack.h"
#include "bgpd-plugin/static/hosts.h"
#include "bgpd-plugin/static/ingress.h"
#include "core/pins.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_DOWNLINKS, "Weft downlinks");

struct downlink {
	ifindex_t ifindex;
	int position;
	bool has_hosts;
};

static struct weft_subnet *subnets;
static struct downlink *downlinks;
static size_t subnet_count, downlink_count;

static void add_subnets(const struct weft_static_config *statics, ifindex_t ifindex,
			const struct weft_prefix *connected)
{
	for (size_t i = 0; i < statics->tenant_count; i++) {
		for (size_t j = 0; j < statics->tenants[i].source_count; j++) {
			const struct weft_prefix *overlap =
				weft_prefix_overlap(connected, &statics->tenants[i].sources[j]);

			if (!overlap)
				continue;
			subnets = XREALLOC(MTYPE_WEFT_DOWNLINKS, subnets,
					   (subnet_count + 1) * sizeof(*subnets));
			subnets[subnet_count++] = (struct weft_subnet){ ifindex, *overlap };
		}
	}
}

/* Returns whether the port serves hosts: a tenant's, or any if there are no tenants. */
static bool scan_port(const struct weft_static_config *statics, struct interface *ifp)
{
	size_t before = subnet_count;
	bool has_subnet = false;
	struct connected *address;

	frr_each (if_connected, ifp->connected, address) {
		struct weft_prefix connected = weft_prefix_from_frr(CONNECTED_PREFIX(address));

		if (weft_is_link_local(address->address))
			continue;
		has_subnet = true;
		add_subnets(statics, ifp->ifindex, &connected);
	}
	return statics->tenant_count ? subnet_count > before : has_subnet;
}

static struct downlink *find(ifindex_t ifindex)
{
	for (size_t i = 0; i < downlink_count; i++)
		if (downlinks[i].ifindex == ifindex)
			return &downlinks[i];
	return NULL;
}

static void note_hosts(void)
{
	struct downlink *port = NULL;

	for (const struct weft_host *host = NULL; (host = weft_host_after(host));) {
		if (!port || port->ifindex != weft_host_port(host))
			port = find(weft_host_port(host));
		if (port)
			port->has_hosts = port->position >= 0;
	}
}

/* A port that has hosts keeps its position, even if one is made that sorts before it. */
static void take_positions(const struct weft_downlink *ports, size_t count)
{
	struct downlink *numbered = XCALLOC(MTYPE_WEFT_DOWNLINKS, (count + 1) * sizeof(*numbered));

	note_hosts();
	for (size_t i = 0; i < count; i++) {
		const struct downlink *before = find((ifindex_t)ports[i].ifindex);
		bool keeps = before && before->has_hosts && !ports[i].stacking.has_no_cable;

		numbered[i].ifindex = (ifindex_t)ports[i].ifindex;
		numbered[i].position = keeps ? before->position : ports[i].position;
	}
	XFREE(MTYPE_WEFT_DOWNLINKS, downlinks);
	downlinks = numbered;
	downlink_count = count;
}

void weft_downlinks_refresh(void)
{
	const struct weft_static_config *statics = weft_static_config();
	bool is_leaf = statics->uplink_count || statics->tenant_count;
	struct weft_downlink *ports = NULL;
	struct interface *ifp;
	size_t count = 0;

	subnet_count = 0;
	FOR_ALL_INTERFACES (vrf_lookup_by_id(VRF_DEFAULT), ifp) {
		if (!is_leaf || ifp->ifindex == IFINDEX_INTERNAL || if_is_loopback(ifp) ||
		    weft_uplink_position(statics, ifp->name) >= 0)
			continue;
		ports = XREALLOC(MTYPE_TMP, ports, (count + 1) * sizeof(*ports));
		ports[count++] =
			(struct weft_downlink){ ifp->name, ifp->ifindex, scan_port(statics, ifp),
						weft_stacking_of(ifp->ifindex) };
	}
	if (count)
		weft_downlinks_number(ports, count);
	take_positions(ports, count);
	XFREE(MTYPE_TMP, ports);
	weft_ingress_refresh();
}

void weft_downlinks_fini(void)
{
	weft_ingress_fini();
	XFREE(MTYPE_WEFT_DOWNLINKS, subnets);
	XFREE(MTYPE_WEFT_DOWNLINKS, downlinks);
}

struct weft_subnets weft_tenant_subnets(void)
{
	return (struct weft_subnets){ subnets, subnet_count };
}

bool weft_port_subnets_cover(ifindex_t ifindex, const struct weft_prefix *prefix)
{
	for (size_t i = 0; i < subnet_count; i++)
		if (subnets[i].ifindex == ifindex && weft_prefix_covers(&subnets[i].prefix, prefix))
			return true;
	return false;
}

int weft_downlink_pin(ifindex_t ifindex)
{
	const struct weft_static_config *statics = weft_static_config();
	const struct downlink *port = statics->pinning ? find(ifindex) : NULL;
	int position = port ? port->position : -1;

	return position < 0 ? -1 : position % (int)(statics->uplink_count ?: 1);
}
