// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The program that the last shim left attached. A new shim never writes to its tables, but loads
 * its own beside them, so the two may differ in size and in layout. It reads them only to start
 * each group from the same buckets, and only if their layout is this shim's.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <bpf/bpf.h>

#include "asic-shim/backend/emu/emu.h"
#include "daemon/system.h"

#define MAX_MAPS 64

enum {
	STATE,
	GROUPS,
	BUCKETS,
	NEXTHOPS,
	FLOW_LINES,
	FLOWS,
	TABLES
};

static struct table {
	const char *name;
	size_t value_size;
	int fd;
	uint32_t count; /* 0 while it is not open */
	void *values;
} tables[TABLES] = {
	[STATE] = { .name = "switch_state",
		    .value_size = offsetof(struct emu_switch, spray_dscps) },
	[GROUPS] = { .name = "groups", .value_size = sizeof(struct emu_group) },
	[BUCKETS] = { .name = "buckets", .value_size = sizeof(struct emu_bucket) },
	[NEXTHOPS] = { .name = "nexthops", .value_size = sizeof(struct emu_nexthop) },
	[FLOW_LINES] = { .name = "flow_lines", .value_size = sizeof(struct emu_flow_line) },
	[FLOWS] = { .name = "flows", .value_size = sizeof(struct emu_flow) },
};

static bool exists;

/* Only the start of the state is used, so the rest of it is free to change. */
static bool fits(const struct table *table, const struct bpf_map_info *info)
{
	return !table->count && !strcmp(info->name, table->name) &&
	       (table == &tables[STATE] ? info->value_size >= table->value_size
					: info->value_size == table->value_size);
}

static void open_table(uint32_t map_id)
{
	struct table *table = tables;
	struct bpf_map_info info = { 0 };
	uint32_t size = sizeof(info);
	int fd = bpf_map_get_fd_by_id(map_id);

	if (fd < 0)
		return;
	bpf_obj_get_info_by_fd(fd, &info, &size);
	while (table < tables + TABLES && !fits(table, &info))
		table++;
	if (table == tables + TABLES) {
		close(fd);
		return;
	}
	table->fd = fd;
	table->count = info.max_entries;
	table->values = mmap(NULL, table->count * table->value_size, PROT_READ | PROT_WRITE,
			     MAP_SHARED, fd, 0);
	if (table->values == MAP_FAILED)
		table->values = NULL;
}

static void close_tables(void)
{
	for (struct table *table = tables; table < tables + TABLES; table++) {
		if (table->values)
			munmap(table->values, table->count * table->value_size);
		if (table->count)
			close(table->fd);
		table->values = NULL;
		table->count = 0;
	}
}

static bool is_readable(void)
{
	const struct emu_switch *state = tables[STATE].values;

	return state && state->layout_version == EMU_LAYOUT_VERSION && tables[GROUPS].count &&
	       tables[BUCKETS].values && tables[NEXTHOPS].values;
}

void emu_predecessor_open(uint32_t program_id)
{
	uint32_t map_ids[MAX_MAPS] = { 0 };
	struct bpf_prog_info info = { .nr_map_ids = MAX_MAPS, .map_ids = (uintptr_t)map_ids };
	uint32_t size = sizeof(info);
	int fd;

	exists = program_id;
	if (!exists)
		return;
	fd = bpf_prog_get_fd_by_id(program_id);
	if (fd >= 0) {
		bpf_obj_get_info_by_fd(fd, &info, &size);
		close(fd);
	}
	for (size_t i = 0; i < MAX_MAPS && map_ids[i]; i++)
		open_table(map_ids[i]);
	if (is_readable()) {
		log_line("adopting the last shim's tables");
		return;
	}
	log_line("the last shim's tables are not of layout version %d, so flows may move",
		 EMU_LAYOUT_VERSION);
	close_tables();
}

void emu_predecessor_close(void)
{
	close_tables();
	exists = false;
}

bool emu_predecessor_exists(void)
{
	return exists;
}

/* Once its lease has run out, its tables are out of date and must not forward again. */
bool emu_predecessor_hold(uint64_t until_ns)
{
	struct emu_switch *state = tables[STATE].values;

	if (!state || EMU_SHARED(state->lease_until_ns) <= monotonic_ns())
		return false;
	EMU_SHARED(state->lease_until_ns) = until_ns;
	return until_ns;
}

void emu_predecessor_pass_flows(void)
{
	if (tables[FLOW_LINES].values && tables[FLOW_LINES].count == emu.flow_state->lines &&
	    tables[FLOWS].values && tables[FLOWS].count == emu.flow_state->lines * EMU_FLOW_WAYS)
		emu_flows_adopt(tables[FLOW_LINES].values, tables[FLOWS].values);
}

struct emu_group emu_predecessor_group(struct emu_group_key key)
{
	struct emu_group group;

	if (!tables[GROUPS].count || bpf_map_lookup_elem(tables[GROUPS].fd, &key, &group) ||
	    (uint64_t)group.first_bucket + group.size > tables[BUCKETS].count)
		return (struct emu_group){ 0 };
	return group;
}

static struct weft_nexthop address_of(uint32_t nexthop)
{
	const struct emu_nexthop *nexthops = tables[NEXTHOPS].values;

	return nexthop < tables[NEXTHOPS].count ? nexthops[nexthop].address
						: (struct weft_nexthop){ 0 };
}

void emu_predecessor_bucket(uint32_t index, struct emu_bucket *bucket, struct weft_nexthop *from,
			    struct weft_nexthop *to)
{
	*bucket = ((const struct emu_bucket *)tables[BUCKETS].values)[index];
	*from = address_of(bucket->nexthop);
	*to = address_of(bucket->target);
}
