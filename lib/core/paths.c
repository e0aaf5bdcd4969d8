// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "core/flow.h"
#include "core/paths.h"

static int order(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

int weft_member_compare(const struct weft_member *a, const struct weft_member *b)
{
	return order(a->nexthop.ifindex, b->nexthop.ifindex) ?: memcmp(a, b, sizeof(*a));
}

int weft_paths_compare_identity(const struct weft_paths *a, const struct weft_paths *b)
{
	int result = order(a->origin, b->origin);

	if (!result)
		result = order(a->vrf_id, b->vrf_id);
	if (!result)
		result = order(a->kind, b->kind);
	if (!result)
		result = order(a->member_count, b->member_count);
	if (!result)
		result = memcmp(a->members, b->members, a->member_count * sizeof(*a->members));
	return result;
}

size_t weft_paths_row(const struct weft_paths *paths, uint32_t class_id)
{
	size_t row = 0;

	while (row < paths->class_count && paths->classes[row].id != class_id)
		row++;
	return row;
}

bool weft_paths_serve(const struct weft_paths *paths, size_t row)
{
	return row < paths->class_count &&
	       memchr(weft_paths_eligible(paths, row), 1, paths->member_count);
}

static size_t eligible_size(const struct weft_paths *paths)
{
	return paths->class_count * paths->member_count;
}

int weft_paths_compare(const struct weft_paths *a, const struct weft_paths *b)
{
	int result = weft_paths_compare_identity(a, b);

	if (!result)
		result = order(a->missing, b->missing);
	if (!result)
		result = order(a->class_count, b->class_count);
	if (!result)
		result = memcmp(a->classes, b->classes, a->class_count * sizeof(*a->classes));
	if (!result)
		result = memcmp(a->signals, b->signals, a->member_count * sizeof(*a->signals));
	if (!result)
		result = memcmp(a->eligible, b->eligible, eligible_size(a));
	return result;
}

uint64_t weft_digest_class(uint32_t class_id)
{
	return weft_hash_step(1, class_id);
}

uint64_t weft_digest_weight(uint32_t class_id, const struct weft_nexthop *nexthop, uint64_t weight)
{
	uint64_t digest;

	if (!weight)
		return 0;
	digest = weft_hash_step(weft_digest_class(class_id), weight);
	return weft_hash_address(weft_hash_step(digest, nexthop->ifindex), &nexthop->gateway);
}

size_t weft_paths_storage_size(const struct weft_paths *paths)
{
	return eligible_size(paths) +
	       paths->member_count * (sizeof(*paths->members) + sizeof(*paths->signals)) +
	       paths->class_count * sizeof(*paths->classes);
}

static void *append(char **end, const void *data, size_t size)
{
	void *start = memcpy(*end, data, size);

	*end += size;
	return start;
}

void weft_paths_copy(struct weft_paths *copy, uint64_t *storage, const struct weft_paths *paths)
{
	char *end = (char *)storage;

	*copy = *paths;
	copy->signals = append(&end, paths->signals, paths->member_count * sizeof(*paths->signals));
	copy->members = append(&end, paths->members, paths->member_count * sizeof(*paths->members));
	copy->classes = append(&end, paths->classes, paths->class_count * sizeof(*paths->classes));
	copy->eligible = append(&end, paths->eligible, eligible_size(paths));
}

uint64_t weft_origin_from_as(const uint32_t *as, size_t count)
{
	size_t distinct = 0;
	uint64_t digest = 0;

	for (size_t i = 0; i < count; i++) {
		size_t first = 0;

		while (as[first] != as[i])
			first++;
		if (first == i) {
			distinct++;
			digest += weft_hash_step(weft_hash_step(1, as[i]), 1);
		}
	}

	if (distinct > 1)
		return (uint64_t)WEFT_ORIGIN_MANY_AS << 56 | digest >> 8;
	return (uint64_t)WEFT_ORIGIN_ONE_AS << 56 | (count ? as[0] : 0);
}
