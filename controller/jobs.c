// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bus/bus.h"
#include "core/arrays.h"
#include "core/priority.h"
#include "daemon/system.h"
#include "daemon/text.h"
#include "controller/history.h"
#include "controller/jobs.h"
#include "controller/store.h"
#include "core/address.h"

#define TEXT(macro) QUOTED(macro)
#define QUOTED(number) #number

struct claim {
	struct weft_address address;
	struct owner owner;
};

/* A plan asks about every flow, so the table is copied out, sorted by address and newest job. */
static struct claim *claims;
static size_t claim_count;
static int64_t top_priority = -1; /* or else not yet read */

static int64_t number_from(sqlite3_stmt *statement)
{
	int64_t number = 0;

	while (store_next(statement))
		number = sqlite3_column_int64(statement, 0);
	return number;
}

static uint64_t number_of(const char *id)
{
	return number_from(store_query("SELECT number FROM jobs WHERE id = ?", "t", id));
}

static const char *finish_change(bool written, const char *id, const char *why)
{
	char *what = text_format("job %s", id);

	if (written && why)
		history_add_routine("", what, why);
	free(what);
	free(claims);
	claims = NULL;
	top_priority = -1;
	return store_commit() && written ? NULL : "the controller cannot write to its database";
}

const char *jobs_add(const Weft__Fabric__Job *job)
{
	bool is_new = !number_of(job->id), written;
	uint64_t number;

	if (is_new && number_from(store_query("SELECT count(*) FROM jobs", "")) >= MAX_JOBS)
		return "there are " TEXT(MAX_JOBS) " jobs already";
	if (job->n_addresses &&
	    number_from(store_query("SELECT count(*) FROM addresses", "")) + job->n_addresses >
		    MAX_JOB_ADDRESSES)
		return "the jobs would have over " TEXT(MAX_JOB_ADDRESSES) " addresses";
	if (is_new && !job->n_addresses)
		return "a new job needs a host";
	written =
		store_write(store_query(
			"INSERT INTO jobs VALUES (NULL, ?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE"
			"  SET name = iif(?2 = '', name, ?2), user = iif(?3 = '', user, ?3),"
			"  priority = iif(?6, ?4, priority)",
			"tttnnn", job->id, job->name, job->user, (uint64_t)job->priority,
			bus_time_of_day_ms(), (uint64_t)job->sets_priority)) > 0;
	number = number_of(job->id);
	for (size_t i = 0; written && i < job->n_addresses; i++)
		written = store_write(store_query("REPLACE INTO addresses VALUES (?, ?, ?)", "nbt",
						  number, job->addresses[i]->address,
						  job->addresses[i]->host)) > 0;
	return finish_change(written, job->id, is_new ? "it was added" : NULL);
}

const char *jobs_remove(const char *id)
{
	uint64_t number = number_of(id);

	if (!number)
		return NULL;
	return finish_change(
		store_write(store_query("DELETE FROM addresses WHERE job = ?", "n", number)) >= 0 &&
			store_write(store_query("DELETE FROM jobs WHERE number = ?", "n", number)) >
				0,
		id, "it was removed");
}

bool jobs_have_priority(void)
{
	if (top_priority < 0)
		top_priority = number_from(store_query("SELECT max(priority) FROM jobs", ""));
	return top_priority > 0;
}

static int by_address_then_newest(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return weft_address_compare(&a->address, &b->address)
		       ?: COMPARE(b->owner.job, a->owner.job);
}

static void read_claims(void)
{
	size_t room = number_from(store_query("SELECT count(*) FROM addresses", ""));
	sqlite3_stmt *rows = store_query(
		"SELECT address, job, priority FROM addresses JOIN jobs ON job = number", "");

	claims = must_calloc(room + 1, sizeof(*claims));
	for (claim_count = 0; store_next(rows); claim_count += claim_count < room) {
		struct claim *claim = &claims[claim_count];

		weft_address_from_bytes(&claim->address, sqlite3_column_blob(rows, 0),
					sqlite3_column_bytes(rows, 0));
		claim->owner.job = sqlite3_column_int64(rows, 1);
		claim->owner.priority =
			MIN((unsigned int)sqlite3_column_int(rows, 2), WEFT_MAX_PRIORITY);
	}
	qsort(claims, claim_count, sizeof(*claims), by_address_then_newest);
}

/* The first that is not before it. */
static const struct claim *find_claim(const struct claim *wanted)
{
	return &claims[weft_lower_bound(wanted, claims, claim_count, sizeof(*claims),
					by_address_then_newest)];
}

struct owner jobs_owner(const Weft__Fabric__Flow *flow)
{
	struct claim source = { .owner.job = UINT64_MAX }, destination;
	struct owner newest = { 0 };

	if (!claims)
		read_claims();
	weft_address_from_bytes(&source.address, flow->source.data, flow->source.len);
	weft_address_from_bytes(&destination.address, flow->destination->address.data,
				flow->destination->address.len);
	for (const struct claim *claim = find_claim(&source);
	     claim < claims + claim_count && !weft_address_compare(claim, &source); claim++) {
		destination.owner = claim->owner;
		if (bsearch(&destination, claims, claim_count, sizeof(*claims),
			    by_address_then_newest))
			return claim->owner;
		if (!newest.job)
			newest = claim->owner;
	}
	return newest;
}

const char *jobs_id(uint64_t number)
{
	sqlite3_stmt *rows = store_query("SELECT id FROM jobs WHERE number = ?", "n", number);
	static char id[FABRIC_MAX_TEXT + 1];

	*id = '\0';
	while (store_next(rows))
		fabric_copy_text(id, store_text(rows, 0));
	return id;
}
