// SPDX-License-Identifier: GPL-2.0-or-later
/* The colours' part of the configuration. */
#include "bgpd-plugin/config/read.h"

#define DEFAULT_CAPABILITY 240
/* A prime, well below WEFT_CLASS_ANY. */
#define COLOR_CLASSES 2000000011U

uint32_t weft_color_resolve(const struct lyd_node *instance, const char *text)
{
	const struct lyd_node *node;

	if (all_digit(text)) {
		unsigned long long number = strtoull(text, NULL, 10);

		return number <= UINT32_MAX ? number : 0;
	}
	for_each_child (node, instance, "color-name")
		if (strmatch(yang_dnode_get_string(node, "name"), text))
			return yang_dnode_get_uint32(node, "number");
	return 0;
}

/* The class follows from the colour's number, so that a restarted bgpd agrees with the shim. */
static uint32_t new_class(const struct weft_reader *reader, uint32_t number)
{
	uint32_t class_id = number % COLOR_CLASSES;

	while (class_id == WEFT_DEFAULT_CLASS || weft_color_of_class(reader->previous, class_id) ||
	       weft_color_of_class(reader->config, class_id))
		class_id++;
	return class_id;
}

static struct weft_color *add_to_palette(struct weft_reader *reader, uint32_t number)
{
	const struct weft_color *before =
		weft_palette_find(&reader->previous->colors.palette, number);
	struct weft_palette *palette = &reader->config->colors.palette;
	struct weft_color *color = (struct weft_color *)weft_palette_find(palette, number);

	if (color)
		return color;
	if (palette->count == WEFT_MAX_COLORS) {
		weft_read_fail(reader, "There can be no more than %d colors", WEFT_MAX_COLORS);
		return &palette->colors[0];
	}
	color = &palette->colors[palette->count++];
	color->number = number;
	color->class_id = before ? before->class_id : new_class(reader, number);
	return color;
}

uint32_t weft_read_color(struct weft_reader *reader, const char *text)
{
	uint32_t number = weft_color_resolve(reader->instance, text);

	if (number)
		add_to_palette(reader, number);
	else
		weft_read_fail(reader, WEFT_NOT_A_COLOR, text);
	return number;
}

static void read_name(struct weft_reader *reader, const struct lyd_node *node)
{
	static const char *const keywords[] = { "all", "any", "auto", "drop", "none" };
	struct weft_color_config *colors = &reader->config->colors;
	const char *name = weft_read_text(reader, node, "name");
	uint32_t number = yang_dnode_get_uint32(node, "number");

	colors->names[add_to_palette(reader, number) - colors->palette.colors] = name;
	for (size_t i = 0; i < array_size(keywords); i++)
		if (strmatch(name, keywords[i]))
			weft_read_fail(reader, "%s is a keyword, and cannot name a color", name);
	if (all_digit(name) || strlen(name) >= sizeof(struct weft_color_text))
		weft_read_fail(reader,
			       "A color's name is no number, and has at most %zu characters",
			       sizeof(struct weft_color_text) - 1);
	if (weft_color_resolve(reader->instance, name) != number)
		weft_read_fail(reader, "Two colors would be named %s", name);
}

static void read_policy(struct weft_reader *reader, const struct lyd_node *node)
{
	struct weft_color *color = add_to_palette(reader, yang_dnode_get_uint32(node, "number"));
	const char *fallback = weft_read_text(reader, node, "fallback") ?: "any";

	color->exclusive = yang_dnode_get_bool(node, "exclusive");
	if (strmatch(fallback, "drop")) {
		color->fallback = WEFT_FALLBACK_DROP;
	} else if (!strmatch(fallback, "any")) {
		color->fallback = WEFT_FALLBACK_COLOR;
		color->fallback_color = weft_read_color(reader, fallback);
	}
}

static void read_advertise(struct weft_reader *reader, struct weft_advertise *advertise,
			   const struct lyd_node *node)
{
	const char *primary = yang_dnode_get_string(node, "color");
	const char *backup = weft_read_text(reader, node, "backup");
	struct weft_origin_colors *colors = &advertise->colors;

	weft_read_prefix(&advertise->prefix, node, "prefix");
	if (!strmatch(primary, "all"))
		colors->primary = weft_read_color(reader, primary);
	if (!backup)
		return;
	colors->all_as_backup = strmatch(backup, "all");
	if (!colors->all_as_backup)
		colors->backup = weft_read_color(reader, backup);
	if (!colors->primary || colors->primary == colors->backup)
		weft_read_fail(reader, "A backup needs one primary color, other than itself");
}

static uint32_t read_range(struct weft_reader *reader, struct weft_range *range,
			   const struct lyd_node *node, const char *path, uint32_t max)
{
	const char *text = weft_read_text(reader, node, path);
	const char *flaw = text ? weft_range_parse(range, text, max) : NULL;

	if (flaw)
		weft_read_fail(reader, "The range %s %s (0-%u)", text, flaw, max);
	return text != NULL;
}

static void read_class(struct weft_reader *reader, struct weft_rule *rule,
		       const struct lyd_node *node)
{
	const char *text = yang_dnode_get_string(node, "color");
	uint32_t color = strmatch(text, "auto") ? 0 : weft_read_color(reader, text);
	struct weft_prefix source;

	rule->id = yang_dnode_get_uint16(node, "sequence");
	rule->class_id = color ? add_to_palette(reader, color)->class_id : WEFT_CLASS_AUTO;
	if (weft_read_prefix(&source, node, "source"))
		rule->source = weft_masked_from_prefix(&source);
	if (weft_read_number(&rule->dscp, node, "dscp"))
		rule->fields |= WEFT_FIELD_DSCP;
	if (weft_read_number(&rule->vni, node, "vni"))
		rule->fields |= WEFT_FIELD_VNI;
	if (read_range(reader, &rule->udp_source_port, node, "udp-source-port", UINT16_MAX))
		rule->fields |= WEFT_FIELD_UDP_PORT;
	if (read_range(reader, &rule->dest_qp, node, "dest-qp", WEFT_QP_MAX))
		rule->fields |= WEFT_FIELD_DEST_QP;
	if (read_range(reader, &rule->source_qp, node, "source-qp", WEFT_QP_MAX))
		rule->fields |= WEFT_FIELD_SOURCE_QP;
}

static int by_sequence(const void *a, const void *b)
{
	return numcmp(((const struct weft_rule *)a)->id, ((const struct weft_rule *)b)->id);
}

void weft_read_colors(struct weft_reader *reader)
{
	struct weft_color_config *colors = &reader->config->colors;
	const struct lyd_node *instance = reader->instance, *node;
	uint32_t capability = DEFAULT_CAPABILITY, loop, chain;

	weft_read_number(&capability, instance, "color-capability");
	colors->capability = capability;
	for_each_child (node, instance, "color-name")
		read_name(reader, node);
	for_each_child (node, instance, "color")
		read_policy(reader, node);
	loop = weft_palette_find_loop(&colors->palette);
	if (loop)
		weft_read_fail(reader, "The fallback of color %s would loop back to it",
			       weft_color_format(reader->config, loop).text);
	chain = loop ? 0 : weft_palette_find_long_chain(&colors->palette);
	if (chain)
		weft_read_fail(reader, "Color %s would fall back through more than %d others",
			       weft_color_format(reader->config, chain).text, WEFT_MAX_FALLBACKS);

	colors->advertise =
		weft_read_array(reader, instance, "advertise", sizeof(*colors->advertise));
	for_each_child (node, instance, "advertise")
		read_advertise(reader, &colors->advertise[colors->advertise_count++], node);
	qsort(colors->advertise, colors->advertise_count, sizeof(*colors->advertise),
	      weft_longest_prefix_first);

	colors->classes = weft_read_array(reader, instance, "class", sizeof(*colors->classes));
	for_each_child (node, instance, "class")
		read_class(reader, &colors->classes[colors->class_count++], node);
	qsort(colors->classes, colors->class_count, sizeof(*colors->classes), by_sequence);
}
