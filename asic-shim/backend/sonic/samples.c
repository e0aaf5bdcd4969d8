// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The packets that the chip samples for sFlow. Its driver hands them to psample, where we listen
 * beside hsflowd. The rates are the operator's: this changes none of SONiC's settings.
 */
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>
#include <linux/genetlink.h>
#include <linux/psample.h>
#include <netlink/attr.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/netlink.h"

/* As hsflowd has it. The next group has the samples on egress, which would count a flow twice. */
#define INGRESS_GROUP 1
#define VLAN_TAG_BYTES 4
/* The kernel doubles it, and it then holds half a second of samples. */
#define BUFFER_BYTES (256 << 10)
#define NEAR_CAP_PER_S (SONIC_SAMPLES_PER_S * 9 / 10)

struct reading {
	void (*take)(const struct backend_sample *sample);
};

static int fd = -1;
static bool watching;
/* Since the last check. */
static struct tally {
	uint64_t since_ms, samples, with_egress;
	uint32_t port, rate; /* of the sample that stood for the fewest packets */
} tally;
static struct problem unsampled = { .is_warning = true };

static void stop_listening(void)
{
	if (fd >= 0)
		close(fd);
	fd = -1;
}

static void start_listening(void)
{
	int size = BUFFER_BYTES;

	fd = netlink_socket(NETLINK_GENERIC);
	if (fd < 0)
		return;
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size));
	if (netlink_join(fd, PSAMPLE_GENL_NAME, PSAMPLE_NL_MCGRP_SAMPLE_NAME))
		stop_listening();
	tally = (struct tally){ .since_ms = monotonic_ms() };
}

/* A switch without sFlow is no error: dynamic mode steers without it, and a warning says so. */
int sonic_watch_flows(bool enabled)
{
	watching = enabled;
	stop_listening();
	if (enabled)
		start_listening();
	shadow.classifier_changed = true;
	return 0;
}

bool sonic_samples_are_watched(void)
{
	return watching;
}

/* Linux gives an ifindex 16 bits, and some drivers' own psample gives it 32. */
static uint32_t number_in(const struct nlattr *attribute)
{
	if (!attribute || nla_len(attribute) < (int)sizeof(uint16_t))
		return 0;
	return nla_len(attribute) < (int)sizeof(uint32_t) ? nla_get_u16(attribute)
							  : nla_get_u32(attribute);
}

static bool find_ip_header(struct backend_sample *sample, const uint8_t *frame, size_t size)
{
	for (size_t at = offsetof(struct ether_header, ether_type); at + 2 <= size;
	     at += VLAN_TAG_BYTES) {
		uint16_t type = frame[at] << 8 | frame[at + 1];

		sample->packet = frame + at + 2;
		sample->size = size - at - 2;
		if (type != ETHERTYPE_VLAN)
			return type == ETHERTYPE_IP || type == ETHERTYPE_IPV6;
	}
	return false;
}

static void read_sample(struct nlmsghdr *message, void *context)
{
	struct nlattr *parts[PSAMPLE_ATTR_DATA + 1];
	const struct reading *reading = context;
	struct backend_sample sample;
	uint32_t rate;

	if (nlmsg_parse(message, GENL_HDRLEN, parts, PSAMPLE_ATTR_DATA, NULL) ||
	    number_in(parts[PSAMPLE_ATTR_SAMPLE_GROUP]) != INGRESS_GROUP ||
	    !parts[PSAMPLE_ATTR_DATA])
		return;
	rate = number_in(parts[PSAMPLE_ATTR_SAMPLE_RATE]);
	sample = (struct backend_sample){
		.in_ifindex = number_in(parts[PSAMPLE_ATTR_IIFINDEX]),
		.out_ifindex = number_in(parts[PSAMPLE_ATTR_OIFINDEX]),
		.bytes = (uint64_t)rate * number_in(parts[PSAMPLE_ATTR_ORIGSIZE]),
	};
	if (!tally.samples++ || rate < tally.rate) {
		tally.rate = rate;
		tally.port = sample.in_ifindex;
	}
	if (!index_find(&sonic_ports, &sample.out_ifindex))
		return;
	tally.with_egress++;
	if (sample.bytes && find_ip_header(&sample, nla_data(parts[PSAMPLE_ATTR_DATA]),
					   nla_len(parts[PSAMPLE_ATTR_DATA])))
		reading->take(&sample);
}

void sonic_samples_take(void (*take)(const struct backend_sample *sample))
{
	if (fd >= 0)
		netlink_drain(fd, read_sample, &(struct reading){ take });
}

static bool is_set(const char *table, const char *key, const char *field, const char *value)
{
	sonic_send(SONIC_CONFIG, "HGET %s%s%s %s", table, sonic_separator(SONIC_CONFIG), key,
		   field);
	return !strcmp(sonic_text(sonic_receive(SONIC_CONFIG)) ?: "", value) ||
	       !sonic_is_connected();
}

static void check_tally(void)
{
	const struct sonic_port *port = index_find(&sonic_ports, &tally.port);
	uint64_t elapsed_ms = monotonic_ms() - tally.since_ms;

	if (elapsed_ms >= 500 && port && tally.samples * 1000 > NEAR_CAP_PER_S * elapsed_ms)
		problem_raise(
			&unsampled,
			"flows may look smaller than they are, as CoPP passes only %d samples "
			"a second: run \"config sflow interface sample-rate %s %llu\"",
			SONIC_SAMPLES_PER_S, port->name, 2ULL * tally.rate);
	else if (tally.samples >= 100 && !tally.with_egress)
		problem_raise(&unsampled,
			      "large flows are not placed: their samples name no egress port");
	/* Few samples are judged over a longer time. */
	if (tally.samples >= 100 || tally.with_egress)
		tally = (struct tally){ .since_ms = monotonic_ms() };
}

void sonic_samples_maintain(void)
{
	problem_clear(&unsampled);
	if (!watching)
		return;
	if (fd < 0)
		start_listening();
	if (!is_set("FEATURE", "sflow", "state", "enabled") ||
	    !is_set("SFLOW", "global", "admin_state", "up"))
		problem_raise(&unsampled,
			      "large flows are not placed without sFlow: run \"config "
			      "feature state sflow enabled\" and \"config sflow enable\"");
	else if (fd < 0)
		problem_raise(&unsampled, "large flows are not placed: the kernel has no psample");
	else
		check_tally();
}
