// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * In a warm or fast reboot the entries outlast the shim, and the next one starts before BGP has
 * converged. So they are left alone while SONiC says that one is under way. Nothing moves them off
 * a dead link meanwhile, so the hold ends if a port that they redirect to is down. It has a time
 * limit too, as "config warm_restart enable" sets the same flag for good.
 */
#include <net/if.h>
#include <string.h>

#include "asic-shim/backend/sonic/acl.h"
#include "asic-shim/linux/links.h"
#include "daemon/text.h"

/* After the reboot, the kernel's ports may come up later than the shim. */
#define PORT_GRACE_MS 10000

/* A port that some entry redirects to. */
struct exit_port {
	char *name;
	uint32_t ifindex;
	bool was_up;
};

/* Twice what SONiC itself waits for its daemons after the reboot. */
uint32_t sonic_max_warm_hold_s = 600;

static bool restarting;
static uint64_t hold_until_ms, grace_until_ms;
static struct index exit_ports = { .compare = sonic_compare_names };
static struct problem holding = { .is_warning = true };

static void note_exit_ports(const char *next_hops)
{
	for (const char *at = next_hops; at && (at = strchr(at, '@')); at++)
		sonic_intern(&exit_ports, text_format("%.*s", (int)strcspn(at + 1, ","), at + 1),
			     sizeof(struct exit_port));
}

static void begin_hold(void)
{
	const struct sonic_table *table;
	const struct sonic_entry *entry;
	struct exit_port *port;

	index_each (&exit_ports, port)
		sonic_forget(&exit_ports, port);
	sonic_each_table (table)
		index_each (&table->entries, entry)
			note_exit_ports(sonic_entry_read(entry, "REDIRECT_ACTION"));
	hold_until_ms = monotonic_ms() + 1000ULL * sonic_max_warm_hold_s;
	grace_until_ms = monotonic_ms() + PORT_GRACE_MS;
}

void sonic_warm_refresh(void)
{
	const char *enable;
	bool enabled;

	sonic_send(SONIC_STATE, "HGET WARM_RESTART_ENABLE_TABLE%ssystem enable",
		   sonic_separator(SONIC_STATE));
	enable = sonic_text(sonic_receive(SONIC_STATE));
	enabled = enable && !strcmp(enable, "true");
	if (!enabled && sonic_is_connected())
		hold_until_ms = 0;
	if (enabled && !restarting && sonic_acl_count())
		begin_hold();
	if (sonic_is_connected())
		restarting = enabled;
}

bool sonic_warm_is_under_way(void)
{
	return restarting;
}

static bool has_failed(struct exit_port *port)
{
	if (!links_find(port->ifindex))
		port->ifindex = if_nametoindex(port->name);
	if (!links_is_up(port->ifindex))
		return port->was_up || monotonic_ms() >= grace_until_ms;
	port->was_up = true;
	return false;
}

bool sonic_warm_holds(void)
{
	struct exit_port *port;

	problem_clear(&holding);
	if (monotonic_ms() >= hold_until_ms)
		return false;
	index_each (&exit_ports, port)
		if (has_failed(port)) {
			log_line(
				"%s is down, so the ACL entries no longer wait for the warm restart",
				port->name);
			hold_until_ms = 0;
			return false;
		}
	problem_raise(&holding, "the ACL entries stay as they are until a warm restart has ended");
	return true;
}
