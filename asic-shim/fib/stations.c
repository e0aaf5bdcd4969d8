// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/fib/port_classes.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/fib/stations.h"
#include "asic-shim/linux/fdb.h"
#include "asic-shim/linux/links.h"
#include "daemon/index.h"
#include "daemon/system.h"
#include "daemon/timer.h"

/* So a host that makes up addresses cannot crowd out the others, or keep the shim busy. */
#define MAX_PER_MEMBER 256
#define INTERVAL_NS (100 * NS_PER_MS)

struct member {
	uint32_t ifindex;
	size_t stations, refused;
};

static void catch_up(void);

static struct timer timer = { .run = catch_up };
static struct backend_station wanted[BACKEND_MAX_STATIONS], written[BACKEND_MAX_STATIONS];
static size_t wanted_count, written_count;
static struct index members = { .compare = index_compare_u32 };
static uint64_t next_write_ns;
static bool outdated;
static int error;

uint32_t stations_class(uint32_t ifindex, uint32_t member)
{
	struct backend_port_class own = port_classes_find(ifindex);

	return own.class_id || own.skip_rules ? WEFT_DEFAULT_CLASS
					      : port_classes_find(member).class_id;
}

static void want(uint32_t ifindex, const uint8_t mac[ETH_ALEN], uint32_t member_ifindex)
{
	uint32_t class_id = stations_class(ifindex, member_ifindex);
	struct member *member;

	if (!class_id)
		return;
	/* A bridge that routes sees an address once for each VLAN, and they come in a row. */
	if (wanted_count && wanted[wanted_count - 1].ifindex == ifindex &&
	    !memcmp(wanted[wanted_count - 1].mac, mac, ETH_ALEN))
		return;
	member = index_find_or_add(&members, &member_ifindex, struct member);
	if (member->stations == MAX_PER_MEMBER || wanted_count == BACKEND_MAX_STATIONS) {
		member->refused++;
		return;
	}
	member->stations++;
	wanted[wanted_count] = (struct backend_station){ .ifindex = ifindex, .class_id = class_id };
	memcpy(wanted[wanted_count++].mac, mac, ETH_ALEN);
}

static void want_under(uint32_t ifindex)
{
	fdb_each_under(ifindex, want);
}

static int compare_stations(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct backend_station));
}

void stations_commit(void)
{
	if (!outdated)
		return;
	outdated = false;
	wanted_count = 0;
	index_delete_all(&members);
	if (port_classes_count())
		ports_each_served(want_under);
	qsort(wanted, wanted_count, sizeof(*wanted), compare_stations);
	if (!error && wanted_count == written_count &&
	    !memcmp(wanted, written, wanted_count * sizeof(*wanted)))
		return;

	if (backend->stations_set)
		error = backend->stations_set(wanted, wanted_count);
	else
		error = wanted_count ? -EOPNOTSUPP : 0;
	memcpy(written, wanted, wanted_count * sizeof(*wanted));
	written_count = wanted_count;
	if (error && backend->stations_set)
		stations_outdate();
}

static void catch_up(void)
{
	if (!outdated)
		return;
	next_write_ns = monotonic_ns() + INTERVAL_NS;
	stations_commit();
	backend->commit();
}

void stations_outdate(void)
{
	uint64_t now_ns = monotonic_ns();

	outdated = true;
	timer_once(&timer, next_write_ns > now_ns ? next_write_ns - now_ns : 1);
}

void stations_follow_member(uint32_t member)
{
	if (port_classes_find(member).class_id)
		stations_outdate();
}

void stations_report(struct report *report)
{
	const struct member *member;

	if (error)
		report_finding(report, WEFT_BACKEND_UNABLE, NULL,
			       "the %s back end cannot pin the members of a bridge: %s",
			       backend->name, strerror(-error));
	index_each (&members, member) {
		const struct link *link = links_find(member->ifindex);

		if (member->refused && link)
			report_finding(report, WEFT_TABLE_FULL, link->name,
				       "port %s has %zu MAC addresses too many to pin", link->name,
				       member->refused);
	}
}
