// SPDX-License-Identifier: GPL-2.0-or-later
/* A host's addresses in the fabric: those in the hosts file, or else what its name resolves to. */
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "daemon/system.h"
#include "weftctl/weftctl.h"

#define DEFAULT_FILE "/etc/weft/hosts"
#define BLANKS " \t\r\v\f"

static json_object *by_name, *first_names;

static json_object *list_for(const char *name)
{
	if (!get(by_name, name))
		json_object_object_add(by_name, name, json_object_new_array());
	return get(by_name, name);
}

/* The lines that every /etc/hosts begins with. */
static bool is_machines_own(const char *address)
{
	return !strncmp(address, "127.", 4) || !strcmp(address, "::1") ||
	       !strncasecmp(address, "ff0", 3) || !strncasecmp(address, "fe00:", 5);
}

static void read_line(char *line, const char *path, size_t number)
{
	char *address = strtok_r(strsep(&line, "#"), BLANKS, &line);
	char *name = address ? strtok_r(NULL, BLANKS, &line) : NULL;
	const char *own = name;
	uint8_t unused[16];

	if (!address)
		return;
	if (!name || !fabric_address_parse(address, unused).len)
		fail(EXIT_USAGE, "%s:%zu: a line has an address, and then a host's names", path,
		     number);
	if (is_machines_own(address))
		return;
	for (; name; name = strtok_r(NULL, BLANKS, &line)) {
		/* Slurm goes by the short name, which by custom follows the full one. */
		if (!strncmp(own, name, strlen(name)) && own[strlen(name)] == '.')
			own = name;
		json_object_array_add(list_for(name), json_object_new_string(address));
	}
	if (row_count(list_for(own)) == 1)
		json_object_array_add(first_names, json_object_new_string(own));
}

json_object *hosts_in_file(void)
{
	const char *path = options.hosts ?: DEFAULT_FILE;
	char *text, *rest;

	if (by_name)
		return first_names;
	by_name = json_object_new_object();
	first_names = json_object_new_array();
	if (!options.hosts && access(path, F_OK))
		return first_names;
	text = rest = read_text(path);
	for (size_t number = 1; rest; number++)
		read_line(strsep(&rest, "\n"), path, number);
	free(text);
	return first_names;
}

json_object *addresses_of(const char *host)
{
	struct addrinfo *found = NULL;

	hosts_in_file();
	if (get(by_name, host) ||
	    getaddrinfo(host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_DGRAM }, &found))
		return list_for(host);
	for (const struct addrinfo *each = found; each; each = each->ai_next) {
		char text[NI_MAXHOST];

		if (!getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof(text), NULL, 0,
				 NI_NUMERICHOST) &&
		    !strchr(text, '%'))
			json_object_array_add(list_for(host), json_object_new_string(text));
	}
	freeaddrinfo(found);
	return list_for(host);
}

json_object *hosts_in_words(char **words)
{
	json_object *hosts = json_object_new_array();

	for (; *words; words++) {
		char *rest = *words, *host;

		if (strchr(rest, '['))
			fail(EXIT_USAGE, "expand \"%s\" with \"scontrol show hostnames\"", rest);
		while ((host = strtok_r(rest, ",\n" BLANKS, &rest)))
			json_object_array_add(hosts, json_object_new_string(host));
	}
	return hosts;
}
