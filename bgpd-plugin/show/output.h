// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The output of a "show" command. It is written once, as fields and tables, and comes out as text
 * or as JSON, so the two cannot drift apart.
 *
 * Each value has a label for text and a key for JSON. A NULL label keeps it out of the text, and a
 * NULL key keeps it out of a JSON object.
 */
#ifndef WEFT_OUTPUT_H
#define WEFT_OUTPUT_H

#include "bgpd-plugin/base/frr.h"
#include "core/bandwidth.h"
#include "core/congestion.h"

#define WEFT_OUTPUT_DEPTH 12

struct weft_output {
	struct vty *vty;
	bool json;

	/* Private */
	size_t cork;
	size_t depth;
	struct json_object *open[WEFT_OUTPUT_DEPTH];
	struct json_object *lines; /* of the table being written, headings first */
};

void weft_output_begin(struct weft_output *out, struct vty *vty, bool json);
void weft_output_end(struct weft_output *out);

struct weft_pages {
	size_t ended, items;
};

/* In place of that, for output that is one list and comes in pages. */
void weft_output_end_page(struct weft_output *out, struct weft_pages *pages, bool is_last);

/* Nesting, which shows in JSON only. In a list, key is NULL. */
void weft_open_object(struct weft_output *out, const char *key);
void weft_open_list(struct weft_output *out, const char *key);
void weft_close(struct weft_output *out);
size_t weft_list_length(const struct weft_output *out);

/* A list of objects, which in text is a table: within it, each value is a cell. */
void weft_open_table(struct weft_output *out, const char *key);
void weft_open_row(struct weft_output *out);
void weft_close_table(struct weft_output *out);

/* A value that is NULL, absent, or a share of nothing shows as "-", and JSON leaves it out. */
void weft_put_text(struct weft_output *out, const char *label, const char *key, const char *text);
void weft_put_number(struct weft_output *out, const char *label, const char *key, uint64_t number);
void weft_put_optional(struct weft_output *out, const char *label, const char *key, bool present,
		       uint64_t number);
void weft_put_bool(struct weft_output *out, const char *label, const char *key, bool value);
void weft_put_bandwidth(struct weft_output *out, const char *label, const char *key,
			struct weft_bandwidth bandwidth);
void weft_put_percent(struct weft_output *out, const char *label, const char *key, double part,
		      double whole);
void weft_put_format(struct weft_output *out, const char *label, const char *key,
		     const char *format, ...) PRINTFRR(4, 5);

/* A moment of the wall clock. Text has it as FRR's log does, and JSON as in RFC 3339, in UTC. */
void weft_put_time(struct weft_output *out, const char *label, const char *key, uint64_t wall_ms);
/* The time since a moment of weft_now_ms(), in seconds in text. */
void weft_put_age(struct weft_output *out, const char *label, const char *key, uint64_t since_ms);
void weft_put_congestion(struct weft_output *out, const char *label, const char *key,
			 struct weft_congestion congestion);

/* The address is absent unless size is 4 or 16. */
void weft_put_address(struct weft_output *out, const char *label, const char *key,
		      const void *bytes, size_t size);

/* A speed of 0 is unknown, and shows as absent. */
void weft_put_speed(struct weft_output *out, uint64_t bytes_per_s);
void weft_put_nexthop(struct weft_output *out, const struct weft_nexthop *nexthop);
void weft_put_origin(struct weft_output *out, const char *label, uint64_t origin);

/* Prints free text, which JSON leaves out. */
void weft_say(struct weft_output *out, const char *format, ...) PRINTFRR(2, 3);

#endif
