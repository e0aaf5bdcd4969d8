// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/acl.h"
#include "tests/unit/support.h"

#define PORTS 2
#define DSCPS 3
#define PACKETS ((size_t)PORTS * DSCPS)
#define ENTRIES 12
#define PRIORITIES 6
#define MISS ENTRIES
#define MAX_STEPS 1000

/* Each entry has an action of its own. */
struct acl {
	struct weft_acl_entry entries[ENTRIES], *list[ENTRIES];
	bool in_chip[ENTRIES];
	/* For each packet, a bit for each action that it has been meant to meet. */
	uint32_t meant[PACKETS];
};

static struct weft_prefix prefix(uint8_t second, uint32_t length)
{
	struct weft_prefix result;

	weft_prefix_from_bytes(&result, (uint8_t[]){ 10, second, 0, 0 }, 4, length);
	return result;
}

static void overlap_needs_every_field(void **state)
{
	const struct weft_acl_match flow = { 1,	 prefix(1, 32), prefix(2, 32), 17, true, true,
					     26, { 500, 500 },	4791 };
	const struct {
		const char *name;
		struct weft_acl_match other;
		bool overlaps;
	} cases[] = {
		{ "everything", { .ports = 3 }, true },
		{ "itself", flow, true },
		{ "another port", { .ports = 2 }, false },
		{ "a wider source", { 1, .source = prefix(0, 8) }, true },
		{ "another source", { 1, .source = prefix(2, 16) }, false },
		{ "another destination", { 1, .destination = prefix(1, 16) }, false },
		{ "another protocol", { 1, .protocol = 6 }, false },
		{ "DSCP 0", { 1, .has_dscp = true }, false },
		{ "a range to it",
		  { 1, .has_source_port = true, .source_port = { 0, 500 } },
		  true },
		{ "a range below",
		  { 1, .has_source_port = true, .source_port = { 0, 499 } },
		  false },
		{ "another destination port", { 1, .dest_port = 53 }, false },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		check(weft_acl_overlap(&flow, &cases[i].other) == cases[i].overlaps &&
			      weft_acl_overlap(&cases[i].other, &flow) == cases[i].overlaps,
		      "%s", cases[i].name);
}

static bool matches(const struct weft_acl_entry *entry, size_t packet)
{
	return entry->match.ports >> packet % PORTS & 1 &&
	       (!entry->match.has_dscp || entry->match.dscp == packet / PORTS);
}

/* A bit for each action that may win. At one priority, any may. */
static uint32_t winners(const struct acl *acl, size_t packet, bool as_wanted)
{
	uint32_t found = 1U << MISS, top = 0;

	for (size_t i = 0; i < ENTRIES; i++) {
		const struct weft_acl_entry *entry = &acl->entries[i];

		if (!(as_wanted ? entry->wanted : acl->in_chip[i]) || !matches(entry, packet) ||
		    entry->priority < top)
			continue;
		found = (entry->priority == top ? found : 0) | 1U << i;
		top = entry->priority;
	}
	return found;
}

static void want_others(struct acl *acl, struct weft_random *random)
{
	for (size_t i = 0; i < ENTRIES; i++)
		acl->entries[i].wanted = weft_random_below(random, 2);
	for (size_t packet = 0; packet < PACKETS; packet++)
		acl->meant[packet] |= winners(acl, packet, true);
}

/* Sends what is due, and lets the chip do one of its tasks. False if it had none. */
static bool step(struct acl *acl, struct weft_random *random)
{
	size_t first = weft_random_below(random, ENTRIES);

	weft_acl_next(acl->list, ENTRIES, 1 + weft_random_below(random, ENTRIES));
	for (struct weft_acl_entry *each = acl->entries; each < acl->entries + ENTRIES; each++)
		if (each->due)
			each->state = each->wanted ? WEFT_ACL_ADDING : WEFT_ACL_REMOVING;
	for (size_t n = 0; n < ENTRIES; n++) {
		size_t i = (first + n) % ENTRIES;
		struct weft_acl_entry *entry = &acl->entries[i];

		if (entry->state != WEFT_ACL_ADDING && entry->state != WEFT_ACL_REMOVING)
			continue;
		acl->in_chip[i] = entry->state == WEFT_ACL_ADDING;
		entry->state = acl->in_chip[i] ? WEFT_ACL_ACTIVE : WEFT_ACL_ABSENT;
		return true;
	}
	return false;
}

static void change_at_random(struct acl *acl, struct weft_random *random)
{
	size_t steps = 0, interruptions = weft_random_below(random, 3);

	for (size_t packet = 0; packet < PACKETS; packet++)
		acl->meant[packet] = winners(acl, packet, false);
	want_others(acl, random);
	while (step(acl, random)) {
		check(++steps < MAX_STEPS, "it does not end");
		for (size_t packet = 0; packet < PACKETS; packet++)
			check(!(winners(acl, packet, false) & ~acl->meant[packet]),
			      "packet %zu meets an action that was never meant for it", packet);
		if (interruptions && !weft_random_below(random, 4)) {
			interruptions--;
			want_others(acl, random);
		}
	}
	for (size_t i = 0; i < ENTRIES; i++)
		check(acl->in_chip[i] == acl->entries[i].wanted, "entry %zu is stuck", i);
}

static void no_packet_meets_an_action_that_was_not_meant_for_it(void **state)
{
	struct weft_random random = seeded_random();

	for (int trial = 0; trial < 2000; trial++) {
		struct acl acl = { 0 };

		for (size_t i = 0; i < ENTRIES; i++) {
			acl.list[i] = &acl.entries[i];
			acl.entries[i].priority = 1 + weft_random_below(&random, PRIORITIES);
			acl.entries[i].match.ports = 1 + weft_random_below(&random, 3);
			acl.entries[i].match.has_dscp = weft_random_below(&random, 3);
			acl.entries[i].match.dscp = weft_random_below(&random, DSCPS);
		}
		for (int change = 0; change < 5; change++)
			change_at_random(&acl, &random);
	}
}

static void entries_that_share_no_packet_go_together_as_far_as_there_is_room(void **state)
{
	struct acl acl = { 0 };

	for (size_t i = 0; i < ENTRIES; i++) {
		acl.list[i] = &acl.entries[i];
		acl.entries[i] = (struct weft_acl_entry){ .match.ports = 1U << i,
							  .priority = i,
							  .wanted = true };
	}
	assert_int_equal(weft_acl_next(acl.list, ENTRIES, SIZE_MAX), ENTRIES);
	assert_int_equal(weft_acl_next(acl.list, ENTRIES, 5), 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overlap_needs_every_field),
		cmocka_unit_test(no_packet_meets_an_action_that_was_not_meant_for_it),
		cmocka_unit_test(entries_that_share_no_packet_go_together_as_far_as_there_is_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
