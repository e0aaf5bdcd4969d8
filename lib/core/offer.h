// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An offer: the classes that new queue pairs take, in turn. It is in the data path before they
 * come, so even a first packet takes its flow's lasting path. Inline, because the eBPF program runs
 * this.
 */
#ifndef WEFT_OFFER_H
#define WEFT_OFFER_H

#include "core/flow.h"

#define WEFT_OFFER_CLASSES 64

struct weft_offer {
	uint32_t count;
	struct {
		uint32_t class_id;
		uint32_t limit; /* its part of the 32-bit circle ends here */
	} parts[WEFT_OFFER_CLASSES];
};

/*
 * Steps of the golden ratio go round the circle so that any run of turns, however short, is shared
 * out close to the weights. Random draws would herd a small burst.
 */
WEFT_INLINE uint32_t weft_offer_draw(const struct weft_offer *offer, uint32_t turn)
{
	uint32_t point = turn * 0x9e3779b9U;

	for (uint32_t i = 0; i < WEFT_OFFER_CLASSES && i < offer->count; i++)
		if (point <= offer->parts[i].limit)
			return offer->parts[i].class_id;
	return WEFT_DEFAULT_CLASS;
}

/* Of up to WEFT_OFFER_CLASSES classes. Those with no weight are left out. */
void weft_offer_build(struct weft_offer *offer, const uint32_t *class_ids, const uint32_t *weights,
		      size_t count);

/* From 0 to 1. */
double weft_offer_share(const struct weft_offer *offer, uint32_t class_id);

/*
 * For a flow that its hash has already put in one class, where that share of all flows go. It stays
 * as often as the offer allows, since a move may reorder it. chance is uniformly random.
 */
uint32_t weft_offer_redraw(const struct weft_offer *offer, uint32_t class_id, double hashed_share,
			   uint32_t chance);

#endif
