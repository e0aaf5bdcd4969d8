// SPDX-License-Identifier: GPL-2.0-or-later
#include "asic-shim/fib/withdrawals.h"
#include "core/community.h"
#include "daemon/index.h"

/* Past this, a neighbour's word waits for bgpd. */
#define MAX_WITHDRAWALS (16 * (size_t)WEFT_MAX_ORIGINS)

struct withdrawal {
	uint64_t key;
	uint64_t until_ms;
};

static struct index withdrawals = { .compare = index_compare_u64 };

static uint64_t key_of(uint32_t ifindex, uint32_t router_id)
{
	return (uint64_t)ifindex << 32 | router_id;
}

bool withdrawals_take(uint32_t ifindex, const struct weft_advert *advert, uint64_t until_ms)
{
	uint64_t key = key_of(ifindex, advert->router_id);
	struct withdrawal *known = index_find(&withdrawals, &key), *kept;

	if (known && !advert->values.down) {
		index_delete(&withdrawals, known);
		return true;
	}
	if (!advert->values.down || (!known && withdrawals.count == MAX_WITHDRAWALS))
		return false;
	kept = index_find_or_add(&withdrawals, &key, struct withdrawal);
	kept->until_ms = until_ms;
	return !known;
}

bool withdrawals_expire(uint64_t now_ms)
{
	size_t before = withdrawals.count;
	struct withdrawal *withdrawal;

	index_each (&withdrawals, withdrawal)
		if (withdrawal->until_ms <= now_ms)
			index_delete(&withdrawals, withdrawal);
	return withdrawals.count < before;
}

bool withdrawals_has(uint32_t ifindex, uint64_t origin)
{
	uint64_t key = key_of(ifindex, weft_router_of_origin(origin));

	return index_find(&withdrawals, &key);
}
