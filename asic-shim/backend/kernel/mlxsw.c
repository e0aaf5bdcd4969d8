// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel back end on a Spectrum switch. Its driver, mlxsw, puts routes and groups in the chip,
 * and packets then pass Linux by. So all that rests on marks, ip rules or seeing packets is left
 * out, and the shim reports it as lacking.
 */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "asic-shim/backend/kernel/kernel.h"
#include "asic-shim/linux/qdisc.h"
#include "core/polled.h"
#include "daemon/system.h"

/* The driver reads the ports' counters, and which buckets are busy, this often. */
#define POLL_MS 1000
#define MIN_BUCKETS 32
#define SPECTRUM_ANY_SIZE_UP_TO 128
#define SPECTRUM1_LARGE_SIZE 512

struct counters {
	uint32_t ifindex;
	struct weft_polled bytes, packets, marked;
};

/* The driver takes long to find the ports, but the chip is on the bus from the start. */
static const char *const pci_ids[] = { "pci:v000015B3d0000CB84", "pci:v000015B3d0000CF6C",
				       "pci:v000015B3d0000CF70", "pci:v000015B3d0000CF80" };

struct kernel_chip kernel_chip;

static unsigned int generation;
static struct index ports = { .compare = index_compare_u32 };
static struct problem no_rules, no_queues = { .is_warning = true };

/* From 1 for Spectrum-1, or 0 if it is no Spectrum. */
static unsigned int generation_at(const char *path)
{
	FILE *file = fopen(path, "re");
	char id[64] = "";

	if (!file)
		return 0;
	if (!fgets(id, sizeof(id), file))
		id[0] = '\0';
	fclose(file);
	for (size_t i = 0; i < sizeof(pci_ids) / sizeof(*pci_ids); i++)
		if (!strncmp(id, pci_ids[i], strlen(pci_ids[i])))
			return i + 1;
	return 0;
}

static size_t legal_size(size_t wanted)
{
	size_t size = MIN_BUCKETS;

	if (generation == 1)
		return wanted <= MIN_BUCKETS ? MIN_BUCKETS : SPECTRUM1_LARGE_SIZE;
	if (wanted <= SPECTRUM_ANY_SIZE_UP_TO)
		return MAX(wanted, size);
	while (size < wanted)
		size *= 2;
	return size;
}

static struct backend_group *group_create(uint32_t path_set, uint32_t class_id,
					  const struct weft_nexthop *members, size_t count,
					  size_t *size)
{
	*size = legal_size(*size);
	return kernel_group_create(path_set, class_id, members, count, size);
}

static int rules_set(const struct weft_rule *rules, size_t count)
{
	problem_clear(&no_rules);
	if (count)
		problem_raise(&no_rules,
			      "mlxsw takes no ip rule, so packets ignore their classes and "
			      "pins, and tenants are not kept apart");
	return 0;
}

static uint64_t smooth(struct weft_polled *counter, uint64_t value)
{
	return weft_polled_read(counter, value, POLL_MS * NS_PER_MS, monotonic_ns());
}

static void port_loads(struct backend_port_load *loads, size_t count)
{
	problem_clear(&no_queues);
	if (!qdisc_read_chip_loads(loads, count) && count)
		problem_raise(&no_queues,
			      "no queue or ECN mark is sensed: mlxsw shows them only in "
			      "a root qdisc that it offloads, such as ets or red");
	for (struct backend_port_load *load = loads; load < loads + count; load++) {
		struct counters *port = index_find_or_add(&ports, &load->ifindex, *port);

		if (!load->valid)
			continue;
		load->sent_bytes = smooth(&port->bytes, load->sent_bytes);
		load->sent_packets = smooth(&port->packets, load->sent_packets);
		load->marked_packets = smooth(&port->marked, load->marked_packets);
	}
}

static void port_remove(uint32_t ifindex)
{
	struct counters *port = index_find(&ports, &ifindex);

	if (port)
		index_delete(&ports, port);
	shadow_port_remove(ifindex);
}

static int trace(const struct weft_flow *flow, uint32_t table, struct backend_trace *trace)
{
	if (shadow_trace(flow, table, trace) && !trace->nexthop.ifindex)
		trace->reason = "the ASIC's own hash picks one of the group's members";
	return 0;
}

static const struct backend_abilities abilities = {
	.counter_period_ms = POLL_MS,
	.why_no_timing = "the chip's packets do not pass through Linux",
	.why_no_spray = "mlxsw chooses among next hops only by a hash of the flow's headers",
};

void kernel_fit_to_chip(struct backend *calls)
{
	glob_t devices;

	if (glob("/sys/bus/pci/devices/*/modalias", 0, NULL, &devices))
		return;
	for (size_t i = 0; i < devices.gl_pathc && !generation; i++)
		generation = generation_at(devices.gl_pathv[i]);
	globfree(&devices);
	if (!generation)
		return;

	kernel_chip = (struct kernel_chip){ .forwards = true, .min_idle_ns = POLL_MS * NS_PER_MS };
	calls->name = "kernel (mlxsw)";
	calls->abilities = &abilities;
	calls->warning = warning_at;
	calls->group_create = group_create;
	calls->rules_set = rules_set;
	calls->port_loads = port_loads;
	calls->port_remove = port_remove;
	calls->trace = trace;

	calls->port_set_class = NULL;
	calls->stations_set = NULL;
	calls->source_filters_set = NULL;
	calls->group_set_standby = NULL;
	calls->rule_packets = NULL;
	calls->set_timing = NULL;
	calls->set_probes = NULL;
	calls->watch_flows = NULL;
	calls->samples_take = NULL;
	calls->redirect_set = NULL;
	calls->redirects_read = NULL;
	calls->redirects_inherit = NULL;
	/* Counters in the chip are few, and a group that finds none is refused. */
	calls->member_counter = NULL;
	/* These would be up to a second old, and so seem to differ from the neighbour's. */
	calls->port_frames = NULL;
	calls->port_uncorrected_blocks = NULL;
}
