// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading an instance's YANG tree. Reading a candidate is also how it is validated. */
#ifndef WEFT_READ_H
#define WEFT_READ_H

#include "bgpd-plugin/config/config.h"

#include "lib/northbound.h"

/*
 * Fills a zeroed config, which must be freed whatever the result. Colours keep their classes, and
 * tenants their tables, from previous. False, with the first error, if it is not valid.
 */
bool weft_config_read(struct weft_config *config, const struct lyd_node *instance,
		      const struct weft_config *previous, char *error, size_t error_size);
void weft_config_free(struct weft_config *config);

int weft_neighbor_config_compare(const void *a, const void *b);

/* The rest is for the files that read the parts. */
struct weft_reader {
	struct weft_config *config;
	const struct weft_config *previous;
	const struct lyd_node *instance;
	bool failed;
	char *error;
	size_t error_size;
};

#define for_each_child(child, parent, name)    \
	LY_LIST_FOR (lyd_child(parent), child) \
		if (strmatch(LYD_NAME(child), name))

void weft_read_fail(struct weft_reader *reader, const char *format, ...) PRINTFRR(2, 3);

/* Allocates a zeroed array with an element for each of parent's children of that name. */
void *weft_read_array(struct weft_reader *reader, const struct lyd_node *parent, const char *name,
		      size_t size);

/* If the leaf is not set, these return NULL or false, and leave the result as it is. */
const char *weft_read_text(struct weft_reader *reader, const struct lyd_node *node,
			   const char *path);
bool weft_read_number(uint32_t *number, const struct lyd_node *node, const char *path);
bool weft_read_prefix(struct weft_prefix *prefix, const struct lyd_node *node, const char *path);

/* A qsort() order for structs that begin with a weft_prefix. */
int weft_longest_prefix_first(const void *a, const void *b);

void weft_read_dynamic(struct weft_reader *reader);
void weft_read_static(struct weft_reader *reader);
void weft_read_colors(struct weft_reader *reader);

#define WEFT_NOT_A_COLOR "%s is neither a color's name nor a number from 1 to 4294967295"

/* Resolves a colour's number or name, adds the colour to the palette, and returns its number. */
uint32_t weft_read_color(struct weft_reader *reader, const char *text);

/* 0 if text is neither a colour's number nor a name given to one in that instance. */
uint32_t weft_color_resolve(const struct lyd_node *instance, const char *text);

#endif
