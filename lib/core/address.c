// SPDX-License-Identifier: GPL-2.0-or-later
#include <netinet/in.h>
#include <string.h>

#include "core/address.h"

int weft_address_compare(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct weft_address));
}

bool weft_address_from_bytes(struct weft_address *address, const void *bytes, size_t size)
{
	*address = (struct weft_address){ 0 };
	if (size != 4 && size != 16)
		return false;

	address->family = size == 4 ? WEFT_IPV4 : WEFT_IPV6;
	memcpy(address->words, bytes, size);
	return true;
}

void weft_prefix_mask(uint32_t length, uint32_t mask[4])
{
	for (int i = 0; i < 4; i++) {
		uint32_t bits = length < 32 ? length : 32;

		mask[i] = htonl((uint32_t)(0xffffffff00000000ULL >> bits));
		length -= bits;
	}
}

bool weft_prefix_from_bytes(struct weft_prefix *prefix, const void *bytes, size_t size,
			    uint32_t length)
{
	uint32_t mask[4];

	if (!weft_address_from_bytes(&prefix->address, bytes, size) || length > size * 8)
		return false;

	prefix->length = length;
	weft_prefix_mask(length, mask);
	for (int i = 0; i < 4; i++)
		prefix->address.words[i] &= mask[i];
	return true;
}

bool weft_prefix_covers(const struct weft_prefix *outer, const struct weft_prefix *inner)
{
	uint32_t mask[4], difference = outer->address.family ^ inner->address.family;

	weft_prefix_mask(outer->length, mask);
	for (int i = 0; i < 4; i++)
		difference |= (outer->address.words[i] ^ inner->address.words[i]) & mask[i];
	return !difference && outer->length <= inner->length;
}

const struct weft_prefix *weft_prefix_overlap(const struct weft_prefix *a,
					      const struct weft_prefix *b)
{
	if (weft_prefix_covers(a, b))
		return b;
	return weft_prefix_covers(b, a) ? a : NULL;
}
