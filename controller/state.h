// SPDX-License-Identifier: GPL-2.0-or-later
/* All that the controller knows, as the JSON that the page draws. */
#ifndef WEFT_CONTROLLER_STATE_H
#define WEFT_CONTROLLER_STATE_H

#include <json-c/json.h>

#include "controller/graph.h"

/* For json_object_put(). */
json_object *state_describe(uint64_t now_ms);

/* The part about switches, links, colours, tenants and flows. */
void state_add_fabric(json_object *state, uint64_t now_ms);

/* Keys must be literals. */
static inline json_object *put(json_object *object, const char *key, json_object *value)
{
	json_object_object_add_ex(object, key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
	return value;
}

static inline void put_text(json_object *object, const char *key, const char *text)
{
	put(object, key, json_object_new_string(text));
}

static inline void put_number(json_object *object, const char *key, uint64_t number)
{
	put(object, key, json_object_new_uint64(number));
}

static inline void put_flag(json_object *object, const char *key, bool flag)
{
	put(object, key, json_object_new_boolean(flag));
}

static inline json_object *add_row(json_object *list)
{
	json_object *row = json_object_new_object();

	json_object_array_add(list, row);
	return row;
}

#endif
