// SPDX-License-Identifier: GPL-2.0-or-later
/* Where SONiC's databases are, from its database_config.json. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <json.h>

#include "asic-shim/backend/sonic/sonic.h"

struct sonic_database sonic_databases[SONIC_DB_COUNT] = {
	[SONIC_APPL] = { .name = "APPL_DB" },	[SONIC_CONFIG] = { .name = "CONFIG_DB" },
	[SONIC_STATE] = { .name = "STATE_DB" }, [SONIC_COUNTERS] = { .name = "COUNTERS_DB" },
	[SONIC_ASIC] = { .name = "ASIC_DB" },	[SONIC_APPL_STATE] = { .name = "APPL_STATE_DB" },
};

static json_object *member(json_object *object, const char *key, json_type type)
{
	json_object *found = NULL;

	if (key)
		json_object_object_get_ex(object, key, &found);
	return json_object_is_type(found, type) ? found : NULL;
}

static const char *text_member(json_object *object, const char *key)
{
	return json_object_get_string(member(object, key, json_type_string));
}

/* Returns what it lacks, or NULL. */
static const char *read_database(json_object *root, struct sonic_database *database)
{
	json_object *entry = member(member(root, "DATABASES", json_type_object), database->name,
				    json_type_object);
	json_object *instance = member(member(root, "INSTANCES", json_type_object),
				       text_member(entry, "instance"), json_type_object);
	json_object *id = member(entry, "id", json_type_int);
	const char *separator = text_member(entry, "separator");
	const char *path = text_member(instance, "unix_socket_path");

	if (!entry)
		return "an entry in DATABASES";
	if (!id || json_object_get_int(id) < 0)
		return "an id";
	if (!separator || strlen(separator) != 1)
		return "a separator of one character";
	if (!instance)
		return "an instance that is in INSTANCES";
	if (!path || !*path || strlen(path) >= sizeof(database->socket_path))
		return "a usable unix_socket_path";
	database->id = json_object_get_int(id);
	database->separator[0] = *separator;
	snprintf(database->socket_path, sizeof(database->socket_path), "%s", path);
	return NULL;
}

bool sonic_databases_read(const char *path, struct problem *problem)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *lack = NULL;
	json_object *root;

	if (fd < 0) {
		problem_raise(problem, "cannot read %s: %s", path, strerror(errno));
		return false;
	}
	root = json_object_from_fd(fd);
	close(fd);
	if (!root) {
		problem_raise(problem, "%s is not valid JSON", path);
		return false;
	}
	for (size_t i = 0; i < SONIC_DB_COUNT && !lack; i++) {
		lack = read_database(root, &sonic_databases[i]);
		if (lack)
			problem_raise(problem, "%s: %s needs %s", path, sonic_databases[i].name,
				      lack);
	}
	json_object_put(root);
	return !lack;
}
