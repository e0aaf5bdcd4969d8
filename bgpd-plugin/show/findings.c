// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/show/findings.h"

#include "lib/printfrr.h"

#include "bgpd-plugin/state/neighbors.h"

PREDECL_DLIST(records);

struct record {
	struct records_item item;
	enum weft_finding finding;
	char port[IFNAMSIZ];
	char *text;
};

DECLARE_DLIST(records, struct record, item);

static struct records_head records = INIT_DLIST(records);

void weft_found(enum weft_finding finding, const char *port, const char *format, ...)
{
	struct record *record = XCALLOC(MTYPE_TMP, sizeof(*record));
	va_list arguments;

	record->finding = finding;
	strlcpy(record->port, port ?: "", sizeof(record->port));
	va_start(arguments, format);
	record->text = vasprintfrr(MTYPE_TMP, format, arguments);
	va_end(arguments);
	records_add_tail(&records, record);
}

void weft_found_at_neighbor(enum weft_finding finding, const struct peer *peer, const char *format,
			    ...)
{
	const struct interface *port = weft_peer_last_port(peer);
	struct va_format rest = { .fmt = format };
	va_list arguments;

	va_start(arguments, format);
	rest.va = &arguments;
	weft_found(finding, port ? port->name : peer->conf_if, "neighbor %s %pVA",
		   weft_peer_name(peer), &rest);
	va_end(arguments);
}

/* Returns how many there are. A run of findings of one kind has its remedy once. */
static size_t put_sentences(struct weft_output *out, const char *key, bool problems)
{
	struct record *record;
	size_t count;

	weft_open_list(out, key);
	frr_each (records, &records, record) {
		const struct record *next = records_next(&records, record);

		if (weft_finding_is_problem(record->finding) != problems)
			continue;
		weft_put_text(out, problems ? "Problem" : "Warning", NULL, record->text);
		if (!next || next->finding != record->finding)
			weft_say(out, "  %-20s %s\n", weft_findings[record->finding].code,
				 weft_findings[record->finding].remedy);
	}
	count = weft_list_length(out);
	weft_close(out);
	return count;
}

static void put_fields(struct weft_output *out, const struct record *record)
{
	weft_open_object(out, NULL);
	weft_put_text(out, NULL, "code", weft_findings[record->finding].code);
	weft_put_text(out, NULL, "severity",
		      weft_finding_is_problem(record->finding) ? "problem" : "warning");
	weft_put_text(out, NULL, "port", record->port[0] ? record->port : NULL);
	weft_put_text(out, NULL, "text", record->text);
	weft_put_text(out, NULL, "remedy", weft_findings[record->finding].remedy);
	weft_close(out);
}

bool weft_findings_put(struct weft_output *out)
{
	bool ok = !put_sentences(out, "problems", true);
	struct record *record;

	put_sentences(out, "warnings", false);
	weft_open_list(out, "findings");
	while ((record = records_pop(&records))) {
		put_fields(out, record);
		XFREE(MTYPE_TMP, record->text);
		XFREE(MTYPE_TMP, record);
	}
	weft_close(out);
	return ok;
}
