// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A shim that dies leaves its entries for as long as its lease lasts. The next one leaves them
 * alone until zebra has sent it everything. Entries are named after what they hold, so it then
 * finds those that it wants in place.
 */
#include "asic-shim/backend/shadow/guardian.h"
#include "asic-shim/backend/sonic/sonic.h"

/* Each start renews the lease, so a shim that keeps crashing would keep stale entries for ever. */
#define MAX_FAILED_STARTS 3

/* For the next shim, of whatever version. */
struct notes {
	uint32_t has_entries, failed_starts;
};

static struct notes *notes;
static uint64_t held_until_ns;
static bool exists;

bool sonic_handover_open(void (*withdraw)(bool for_good))
{
	notes = guardian_start("sonic", "weft-shim.sonic.lease", withdraw, NULL, sizeof(*notes));
	if (!notes)
		return false;
	exists = notes->has_entries && notes->failed_starts++ < MAX_FAILED_STARTS;
	held_until_ns = UINT64_MAX;
	return true;
}

bool sonic_predecessor_holds(void)
{
	if (exists && monotonic_ns() >= held_until_ns) {
		log_line("the last shim's entries are out of date; zebra's routes take over");
		notes->has_entries = false;
		exists = false;
	}
	return exists;
}

bool sonic_hold_predecessor(uint64_t until_ns)
{
	if (sonic_predecessor_holds())
		held_until_ns = until_ns;
	return sonic_predecessor_holds() || sonic_fence_awaits_zebra();
}

void sonic_predecessor_end(void)
{
	exists = false;
	*notes = (struct notes){ .has_entries = true };
}
