// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include <sys/mman.h>

#include "zebra/zebra_router.h"

#include "frr/clock.h"
#include "zebra-dplane/lease.h"

#define NS_PER_US 1000
#define NS_PER_S 1000000000ULL
#define CHECK_MS 100
#define TERM_NS (3 * NS_PER_S)
/* A running shim never lets it get this short. */
#define RENEW_BELOW_NS (2 * NS_PER_S)
/* We do not see everything that outdates the tables, such as a neighbour's new MAC address. */
#define LONGEST_ABSENCE_NS (300 * NS_PER_S)

static volatile uint64_t *until_ns;
static uint64_t renewed_to_ns, shim_seen_ns;
static bool is_outdated;
static size_t ports_up; /* 0 while the shim is there to watch them */
static struct event *t_renew;

static size_t count_ports_up(void)
{
	struct interface *ifp;
	struct vrf *vrf;
	size_t count = 0;

	RB_FOREACH (vrf, vrf_id_head, &vrfs_by_id)
		FOR_ALL_INTERFACES (vrf, ifp)
			count += if_is_operative(ifp) != 0;
	return count;
}

static void renew(struct event *event)
{
	uint64_t now = weft_now_us() * NS_PER_US, until = *until_ns;

	if (until != renewed_to_ns)
		shim_seen_ns = now;
	/* Nobody is there to move a dead port's buckets, so the kernel takes over at once. */
	if (ports_up && count_ports_up() < ports_up)
		*until_ns = ports_up = 0;
	else if (!is_outdated && until > now && until < now + RENEW_BELOW_NS &&
		 now - shim_seen_ns < LONGEST_ABSENCE_NS)
		*until_ns = renewed_to_ns = now + TERM_NS;
	event_add_timer_msec(zrouter.master, renew, NULL, CHECK_MS, &t_renew);
}

void weft_lease_take(int fd)
{
	void *mapped;

	event_cancel(&t_renew);
	if (until_ns)
		munmap((void *)until_ns, sizeof(*until_ns));
	until_ns = NULL;
	ports_up = 0;
	if (fd < 0)
		return;
	mapped = mmap(NULL, sizeof(*until_ns), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (mapped == MAP_FAILED)
		return;
	until_ns = mapped;
	renew(NULL);
}

void weft_lease_set_outdated(bool outdated)
{
	is_outdated = outdated;
}

void weft_lease_shim_left(void)
{
	ports_up = count_ports_up();
}

bool weft_lease_has_ended(void)
{
	return until_ns && *until_ns < weft_now_us() * NS_PER_US;
}
