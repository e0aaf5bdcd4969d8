// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/show/output.h"

#include "lib/printfrr.h"

#include "bgpd-plugin/state/links.h"

#define MAX_COLUMNS 16
#define LABEL_WIDTH 22

static struct json_object *innermost(const struct weft_output *out)
{
	return out->open[out->depth - 1];
}

static void attach(struct weft_output *out, const char *key, struct json_object *value)
{
	if (value && json_object_is_type(innermost(out), json_type_array))
		json_object_array_add(innermost(out), value);
	else if (value && key)
		json_object_object_add(innermost(out), key, value);
	else
		json_object_put(value);
}

static void enter(struct weft_output *out, const char *key, struct json_object *container)
{
	attach(out, key, container);
	out->open[out->depth++] = container;
}

void weft_output_begin(struct weft_output *out, struct vty *vty, bool json)
{
	*out = (struct weft_output){ .vty = vty, .json = json, .depth = 1 };
	out->open[0] = json_object_new_object();

	/* vty_out() frees a terminal that it fails to write to, so it must not write yet. */
	out->cork = vty_cork(vty);
}

void weft_output_end(struct weft_output *out)
{
	if (out->json)
		vty_json(out->vty, out->open[0]);
	else
		json_object_put(out->open[0]);
	vty_uncork(out->vty, out->cork);
}

/* It ends on a whole line, as "| include" needs. */
static void print_page(struct vty *vty, struct json_object *page, struct weft_pages *pages)
{
	json_object_object_foreach(page, key, list)
	{
		if (!pages->ended++)
			vty_out(vty, "{\"%s\":[\n", key);
		for (size_t i = 0; i < json_object_array_length(list); i++)
			vty_out(vty, "%s%s\n", pages->items++ ? "," : "",
				json_object_to_json_string_ext(json_object_array_get_idx(list, i),
							       JSON_C_TO_STRING_NOSLASHESCAPE));
	}
}

void weft_output_end_page(struct weft_output *out, struct weft_pages *pages, bool is_last)
{
	if (out->json && (pages->ended || !is_last)) {
		print_page(out->vty, out->open[0], pages);
		if (is_last)
			vty_out(out->vty, "]}\n");
		out->json = false;
	}
	weft_output_end(out);
}

void weft_open_object(struct weft_output *out, const char *key)
{
	enter(out, key, json_object_new_object());
}

void weft_open_list(struct weft_output *out, const char *key)
{
	enter(out, key, json_object_new_array());
}

void weft_close(struct weft_output *out)
{
	out->depth--;
}

size_t weft_list_length(const struct weft_output *out)
{
	return json_object_array_length(innermost(out));
}

void weft_open_table(struct weft_output *out, const char *key)
{
	weft_open_list(out, key);
	out->lines = json_object_new_array();
	json_object_array_add(out->lines, json_object_new_array());
}

static void close_row(struct weft_output *out)
{
	if (json_object_is_type(innermost(out), json_type_object))
		weft_close(out);
}

void weft_open_row(struct weft_output *out)
{
	close_row(out);
	weft_open_object(out, NULL);
	json_object_array_add(out->lines, json_object_new_array());
}

/* FRR's ttable is of no use here: it would split a name that has a "|" in it into two cells. */
static void print_table(struct vty *vty, struct json_object *lines)
{
	size_t line_count = json_object_array_length(lines);
	size_t columns = json_object_array_length(json_object_array_get_idx(lines, 0));
	int widths[MAX_COLUMNS] = { 0 };

	columns = MIN(columns, (size_t)MAX_COLUMNS);
	for (size_t i = 0; i < line_count * columns; i++) {
		struct json_object *line = json_object_array_get_idx(lines, i / columns);
		int width =
			json_object_get_string_len(json_object_array_get_idx(line, i % columns));

		widths[i % columns] = MAX(widths[i % columns], width);
	}
	for (size_t i = 0; i < line_count * columns; i++) {
		struct json_object *line = json_object_array_get_idx(lines, i / columns);
		const char *cell =
			json_object_get_string(json_object_array_get_idx(line, i % columns));

		if (i % columns == columns - 1)
			vty_out(vty, "%s\n", cell);
		else
			vty_out(vty, "%-*s  ", widths[i % columns], cell);
	}
}

void weft_close_table(struct weft_output *out)
{
	close_row(out);
	weft_close(out);
	if (!out->json)
		print_table(out->vty, out->lines);
	json_object_put(out->lines);
	out->lines = NULL;
}

static void put(struct weft_output *out, const char *label, const char *key, const char *text,
		struct json_object *value)
{
	size_t line_count = out->lines ? json_object_array_length(out->lines) : 0;

	attach(out, key, value);
	if (out->json || !label)
		return;

	if (!line_count) {
		vty_out(out->vty, "%-*s %s\n", LABEL_WIDTH, label, text);
		return;
	}
	if (line_count == 2)
		json_array_string_add(json_object_array_get_idx(out->lines, 0), label);
	json_array_string_add(json_object_array_get_idx(out->lines, line_count - 1), text);
}

void weft_put_text(struct weft_output *out, const char *label, const char *key, const char *text)
{
	put(out, label, key, text ?: "-", text ? json_object_new_string(text) : NULL);
}

void weft_put_format(struct weft_output *out, const char *label, const char *key,
		     const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = vasprintfrr(MTYPE_TMP, format, arguments);
	va_end(arguments);
	weft_put_text(out, label, key, text);
	XFREE(MTYPE_TMP, text);
}

void weft_put_number(struct weft_output *out, const char *label, const char *key, uint64_t number)
{
	char text[24];

	snprintfrr(text, sizeof(text), "%" PRIu64, number);
	put(out, label, key, text, json_object_new_uint64(number));
}

void weft_put_optional(struct weft_output *out, const char *label, const char *key, bool present,
		       uint64_t number)
{
	if (present)
		weft_put_number(out, label, key, number);
	else
		weft_put_text(out, label, key, NULL);
}

void weft_put_bool(struct weft_output *out, const char *label, const char *key, bool value)
{
	put(out, label, key, value ? "yes" : "no", json_object_new_boolean(value));
}

void weft_put_bandwidth(struct weft_output *out, const char *label, const char *key,
			struct weft_bandwidth bandwidth)
{
	put(out, label, key, weft_bandwidth_format(bandwidth).text,
	    bandwidth.present ? json_object_new_uint64(bandwidth.bytes_per_s * 8) : NULL);
}

void weft_put_percent(struct weft_output *out, const char *label, const char *key, double part,
		      double whole)
{
	char text[24], precise[24];
	double percent;

	if (whole <= 0) {
		weft_put_text(out, label, key, NULL);
		return;
	}
	percent = 100 * part / whole;
	snprintf(text, sizeof(text), "%.1f%%", percent);
	snprintf(precise, sizeof(precise), "%.4f", percent);
	put(out, label, key, text, json_object_new_double_s(percent, precise));
}

void weft_put_time(struct weft_output *out, const char *label, const char *key, uint64_t wall_ms)
{
	time_t seconds = (time_t)(wall_ms / 1000);
	char text[32];
	struct tm parts;

	if (out->json)
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	else
		strftime(text, sizeof(text), "%Y/%m/%d %H:%M:%S", localtime_r(&seconds, &parts));
	weft_put_format(out, label, key, "%s.%03u%s", text, (unsigned int)(wall_ms % 1000),
			out->json ? "Z" : "");
}

void weft_put_age(struct weft_output *out, const char *label, const char *key, uint64_t since_ms)
{
	uint64_t age_ms = weft_now_ms() - since_ms;
	char text[24];

	snprintf(text, sizeof(text), age_ms < 10000 ? "%.1fs" : "%.0fs", (double)age_ms / 1000);
	put(out, label, key, text, json_object_new_uint64(age_ms));
}

void weft_put_congestion(struct weft_output *out, const char *label, const char *key,
			 struct weft_congestion congestion)
{
	weft_put_percent(out, label, key, weft_congestion_fraction(congestion), congestion.present);
}

void weft_put_speed(struct weft_output *out, uint64_t bytes_per_s)
{
	weft_put_bandwidth(out, "Speed", "speedBitsPerSec",
			   bytes_per_s ? weft_bandwidth_of(bytes_per_s)
				       : (struct weft_bandwidth){ 0 });
}

void weft_put_address(struct weft_output *out, const char *label, const char *key,
		      const void *bytes, size_t size)
{
	int family = size == IPV4_MAX_BYTELEN ? AF_INET : AF_INET6;
	bool valid = size == IPV4_MAX_BYTELEN || size == IPV6_MAX_BYTELEN;
	char text[INET6_ADDRSTRLEN];

	weft_put_text(out, label, key, valid ? inet_ntop(family, bytes, text, sizeof(text)) : NULL);
}

void weft_put_nexthop(struct weft_output *out, const struct weft_nexthop *nexthop)
{
	weft_put_text(out, "Via", "interface", weft_port_name(nexthop->ifindex));
	weft_put_address(out, NULL, "gateway", nexthop->gateway.words,
			 weft_address_size(&nexthop->gateway));
}

void weft_put_origin(struct weft_output *out, const char *label, uint64_t origin)
{
	uint32_t low = (uint32_t)origin;
	struct in_addr address = { .s_addr = htonl(origin >> 16) };

	switch (weft_origin_kind(origin)) {
	case WEFT_ORIGIN_ONE_AS:
		weft_put_format(out, label, "origin", "AS%u", low);
		break;
	case WEFT_ORIGIN_MANY_AS:
		weft_put_text(out, label, "origin", "several");
		break;
	case ECOMMUNITY_ENCODE_IP:
		weft_put_format(out, label, "origin", "%pI4:%u", &address, low & 0xffff);
		break;
	case ECOMMUNITY_ENCODE_AS4:
		weft_put_format(out, label, "origin", "%u:%u", (uint32_t)(origin >> 16),
				low & 0xffff);
		break;
	default:
		weft_put_format(out, label, "origin", "%u:%u", (uint16_t)(origin >> 32), low);
	}
}

void weft_say(struct weft_output *out, const char *format, ...)
{
	struct va_format inner = { .fmt = format };
	va_list arguments;

	if (out->json)
		return;
	va_start(arguments, format);
	inner.va = &arguments;
	vty_out(out->vty, "%pVA", &inner);
	va_end(arguments);
}
