// SPDX-License-Identifier: GPL-2.0-or-later
/* Short ways to build and read JSON. */
#ifndef WEFT_DAEMON_JSON_H
#define WEFT_DAEMON_JSON_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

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

static inline json_object *put_list(json_object *object, const char *key)
{
	return put(object, key, json_object_new_array());
}

static inline json_object *add_row(json_object *list)
{
	json_object *row = json_object_new_object();

	json_object_array_add(list, row);
	return row;
}

/* What is missing reads as NULL, "", 0 or false. */
static inline json_object *get(const json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline const char *get_text(const json_object *object, const char *key)
{
	return json_object_get_string(get(object, key)) ?: "";
}

static inline uint64_t get_number(const json_object *object, const char *key)
{
	return json_object_get_uint64(get(object, key));
}

static inline bool get_flag(const json_object *object, const char *key)
{
	return json_object_get_boolean(get(object, key));
}

static inline size_t row_count(const json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

#define for_each_row(row, list)                                                                 \
	for (size_t row##_at = 0;                                                               \
	     row##_at < row_count(list) && ((row) = json_object_array_get_idx(list, row##_at)); \
	     row##_at++)

#endif
