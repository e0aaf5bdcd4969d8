// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads the eBPF object, which is part of this binary. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "asic-shim/backend/emu/emu.h"
#include "daemon/system.h"

#define MAPPED_ARRAYS 10

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"emu_object_start: .incbin \"asic-shim/backend/emu/pipeline.bpf\"\n"
	"emu_object_end:\n"
	".popsection");
extern const char emu_object_start[] __attribute__((visibility("hidden")));
extern const char emu_object_end[] __attribute__((visibility("hidden")));

struct emu_program emu;

static struct bpf_object *object;
static struct {
	void *start;
	size_t size;
} mappings[MAPPED_ARRAYS];
static size_t mapping_count;

static int print_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, arguments) : 0;
}

static struct bpf_map *map_named(const char *name)
{
	return bpf_object__find_map_by_name(object, name);
}

static int program_fd(const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

static void *map_array(const char *name)
{
	const struct bpf_map *map = map_named(name);
	size_t size = (size_t)bpf_map__max_entries(map) * ((bpf_map__value_size(map) + 7) & ~7U);
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (start == MAP_FAILED)
		return NULL;
	mappings[mapping_count].start = start;
	mappings[mapping_count++].size = size;
	return start;
}

static int load(const struct backend_config *config, uint32_t buckets, uint32_t nexthops)
{
	uint32_t lines = (config->max_flows + EMU_FLOW_WAYS - 1) / EMU_FLOW_WAYS ?: 1;
	int error;

	object = bpf_object__open_mem(
		emu_object_start, (uintptr_t)emu_object_end - (uintptr_t)emu_object_start, NULL);
	if (!object)
		return -errno;
	bpf_map__set_max_entries(map_named("routes"), config->max_routes);
	bpf_map__set_max_entries(map_named("neighbors"), config->max_neighbors);
	bpf_map__set_max_entries(map_named("groups"),
				 config->max_groups + config->max_small_groups + EMU_MAX_SHARES);
	bpf_map__set_max_entries(map_named("buckets"), buckets);
	bpf_map__set_max_entries(map_named("nexthops"), nexthops);
	bpf_map__set_max_entries(map_named("flow_lines"), lines);
	bpf_map__set_max_entries(map_named("flows"), lines * EMU_FLOW_WAYS);
	error = bpf_object__load(object);
	if (error)
		return error;

	emu.forward_fd = program_fd("weft_forward");
	emu.trace_fd = program_fd("weft_trace");
	emu.stamp_fd = program_fd("weft_stamp");
	emu.depart_fd = program_fd("weft_depart");
	emu.captures_fd = bpf_map__fd(map_named("captures"));
	emu.state_fd = bpf_map__fd(map_named("switch_state"));
	emu.ports_fd = bpf_map__fd(map_named("ports"));
	emu.port_counters_fd = bpf_map__fd(map_named("port_counters"));
	emu.verdicts_fd = bpf_map__fd(map_named("verdicts"));
	emu.neighbors_fd = bpf_map__fd(map_named("neighbors"));
	emu.stations_fd = bpf_map__fd(map_named("stations"));
	emu.routes_fd = bpf_map__fd(map_named("routes"));
	emu.groups_fd = bpf_map__fd(map_named("groups"));
	emu.offers_fd = bpf_map__fd(map_named("offers"));
	emu.choices_fd = bpf_map__fd(map_named("choices"));
	emu.probe_ports_fd = bpf_map__fd(map_named("probe_ports"));
	emu.local_routes.fd = bpf_map__fd(map_named("local_routes"));
	emu.sources.fd = bpf_map__fd(map_named("sources"));
	emu.state = map_array("switch_state");
	emu.rule_banks = map_array("rule_banks");
	emu.route_filter = map_array("route_filter");
	emu.buckets = map_array("buckets");
	emu.nexthops = map_array("nexthops");
	emu.port_queues = map_array("port_queues");
	emu.trace = map_array("trace");
	emu.flow_state = map_array("flow_settings");
	emu.flow_lines = map_array("flow_lines");
	emu.flows = map_array("flows");
	if (mapping_count != MAPPED_ARRAYS)
		return -ENOMEM;
	emu.flow_state->lines = lines;
	return 0;
}

int emu_program_load(const struct backend_config *config, uint32_t buckets, uint32_t nexthops)
{
	int error;

	libbpf_set_print(print_warning);
	error = load(config, buckets, nexthops);
	/* From here on it would warn of answers that we expect, such as a qdisc that exists. */
	libbpf_set_print(NULL);
	if (error) {
		log_line("cannot load the eBPF program: %s%s", strerror(-error),
			 error == -EPERM ? " (it takes root)" : "");
		emu_program_unload();
	}
	return error;
}

void emu_program_unload(void)
{
	for (size_t i = 0; i < mapping_count; i++)
		munmap(mappings[i].start, mappings[i].size);
	mapping_count = 0;
	bpf_object__close(object);
	object = NULL;
}

void emu_counters_read(int map_fd, uint32_t index, uint64_t *sums, size_t words)
{
	int cpus = libbpf_num_possible_cpus();
	uint64_t *values;

	memset(sums, 0, words * sizeof(*sums));
	if (cpus <= 0)
		return;
	values = must_calloc(cpus * words, sizeof(*values));
	if (!bpf_map_lookup_elem(map_fd, &index, values))
		for (size_t i = 0; i < cpus * words; i++)
			sums[i % words] += values[i];
	free(values);
}
