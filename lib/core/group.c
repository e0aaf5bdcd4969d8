// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "core/group.h"

uint16_t weft_group_find(const struct weft_group_member *members, size_t count,
			 const struct weft_nexthop *nexthop, size_t guess)
{
	for (size_t i = 0; i < count; i++) {
		size_t at = (guess + i) % count;

		if (!memcmp(&members[at].nexthop, nexthop, sizeof(*nexthop)))
			return at;
	}
	return WEFT_NO_MEMBER;
}

void weft_group_drop_withdrawn(const struct weft_group_member *members, size_t count,
			       bool has_standby_class, bool *usable)
{
	bool has_other = has_standby_class;

	for (size_t i = 0; i < count; i++)
		has_other |= usable[i] && !members[i].withdrawn;
	for (size_t i = 0; has_other && i < count; i++)
		usable[i] &= !members[i].withdrawn;
}

void weft_group_live_weights(const struct weft_group_member *members, size_t count,
			     const bool *usable, uint64_t *weights)
{
	bool standby = true;

	for (size_t i = 0; i < count; i++)
		if (usable[i] && members[i].weight)
			standby = false;
	for (size_t i = 0; i < count; i++)
		weights[i] = !usable[i] ? 0
			     : standby	? members[i].standby_weight
					: members[i].weight;
}

static bool has_any_weight(const struct weft_group_member *member)
{
	return member->weight || member->standby_weight;
}

double weft_group_cost_of_sharing(const struct weft_group_member *borrower, size_t borrower_count,
				  const struct weft_group_member *lender, size_t lender_count)
{
	uint64_t shares[WEFT_MAX_PATHS], weights[WEFT_MAX_PATHS];

	for (size_t i = 0; i < borrower_count; i++) {
		shares[i] = 0;
		weights[i] = borrower[i].live_weight;
	}
	for (size_t i = 0; i < lender_count; i++) {
		size_t at;

		if (!has_any_weight(&lender[i]))
			continue;
		at = weft_group_find(borrower, borrower_count, &lender[i].nexthop, i);
		if (at == WEFT_NO_MEMBER || !has_any_weight(&borrower[at]))
			return INFINITY;
		/* One group hears of a lost link before the other, so it counts for neither. */
		shares[at] = borrower[at].usable ? lender[i].live_weight : 0;
		if (!lender[i].usable)
			weights[at] = 0;
	}
	return weft_oversubscription(shares, weights, borrower_count);
}
