// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/audit.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/zebra/client.h"
#include "protocol/repairs.h"

#define INTERVAL_S 10

static struct weft_repairs repairs;
/* It counts down from the top, to stay clear of "show", which counts up from 1. */
static uint32_t query_id;
static uint64_t writes_at_query;
static struct event *t_ask;

static void note(uint32_t id, const char *how)
{
	char what[WEFT_REPAIR_SIZE];

	snprintf(what, sizeof(what), "path set %u was %s zebra", id, how);
	zlog_warn("weft: repairing: %s", what);
	weft_repairs_add(&repairs, what, weft_now_ms());
}

const Weft__Audit *weft_audit_compare(const Weft__ZebraStatus *zebra, uint64_t writes_before)
{
	uint64_t before = repairs.count;

	if (zebra && zebra->n_set_ids == zebra->n_set_digests)
		weft_sets_repair(zebra, writes_before, note);
	return weft_repairs_message(&repairs, before, weft_now_ms());
}

void weft_audit_answer(const Weft__Reply *reply)
{
	if (reply->id == query_id)
		weft_audit_compare(reply->zebra, writes_at_query);
}

static void ask(struct event *event)
{
	Weft__Query query = WEFT__QUERY__INIT;

	event_add_timer(bm->master, ask, NULL, INTERVAL_S, &t_ask);
	if (!weft_any_mode_is_set() || !weft_zebra_is_ready() || weft_zebra_is_clogged())
		return;
	query.id = --query_id;
	query.zebra_sets = true;
	writes_at_query = weft_sets_writes();
	weft_zebra_ask(&query);
}

void weft_audit_start(void)
{
	event_add_timer(bm->master, ask, NULL, INTERVAL_S, &t_ask);
}

void weft_audit_stop(void)
{
	event_cancel(&t_ask);
}
