// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The fabric as Slurm's topology.conf, which is a tree. So a pod's spines become one switch, and so
 * do all the super-spines, and the leaves that share a host, as its rails do.
 */
#include <stdio.h>
#include <string.h>

#include "core/union_find.h"
#include "daemon/system.h"
#include "daemon/text.h"
#include "weftctl/weftctl.h"

#define NO_LEAF SIZE_MAX

/* Both are union-find sets of the switches' places in the list. */
struct tree {
	const json_object *switches;
	uint32_t *groups, *pods;
	json_object *by_subnet; /* the text of a prefix, to a list of places */
	bool has_length[129];
};

static void add_leaf(struct tree *tree, size_t place)
{
	json_object *subnet, *leaf = json_object_array_get_idx(tree->switches, place);

	if (get(leaf, "pod") && get_number(leaf, "pod") < row_count(tree->switches))
		weft_union_join(tree->pods, place, get_number(leaf, "pod"));
	for_each_row (subnet, get(leaf, "subnets")) {
		const char *text = json_object_get_string(subnet);

		if (!get(tree->by_subnet, text))
			json_object_object_add(tree->by_subnet, text, json_object_new_array());
		json_object_array_add(get(tree->by_subnet, text), json_object_new_uint64(place));
		tree->has_length[strtoul((strchr(text, '/') ?: "/") + 1, NULL, 10) % 129] = true;
	}
}

static json_object *leaves_with(const struct tree *tree, const char *text)
{
	uint8_t bytes[16];
	size_t size = fabric_address_parse(text, bytes).len;
	json_object *leaves = NULL;
	struct weft_prefix prefix;

	for (uint32_t length = 8 * size; length && !leaves; length--)
		if (tree->has_length[length] &&
		    weft_prefix_from_bytes(&prefix, bytes, size, length))
			leaves = get(tree->by_subnet, text_of_prefix(&prefix).text);
	return leaves;
}

/* Joins all the host's leaves, and returns one. */
static size_t attach(struct tree *tree, const char *host)
{
	json_object *address, *leaf;
	size_t first = NO_LEAF;

	if (!fabric_name_is_valid(host))
		fail(EXIT_USAGE, "\"%s\" cannot be the name of a node in Slurm", host);
	for_each_row (address, addresses_of(host)) {
		const json_object *leaves = leaves_with(tree, json_object_get_string(address));

		for_each_row (leaf, leaves) {
			size_t place = json_object_get_uint64(leaf);

			first = first == NO_LEAF ? place : first;
			weft_union_join(tree->groups, first, place);
			weft_union_join(tree->pods, first, place);
		}
	}
	if (first == NO_LEAF)
		log_line("%s is left out: no leaf that reports has an address of it in a subnet",
			 host);
	return first;
}

/* Lines maps each switch to its children, which are the keys of an object. */
static void add_child(json_object *lines, const char *parent, const char *child)
{
	if (!get(lines, parent))
		json_object_object_add(lines, parent, json_object_new_object());
	json_object_object_add(get(lines, parent), child, NULL);
}

static void print_lines(json_object *lines, const char *kind)
{
	json_object_object_foreach(lines, parent, children)
	{
		const char *separator = "=";

		printf("SwitchName=%s %s", parent, kind);
		json_object_object_foreach(children, child, unused)
		{
			(void)unused;
			printf("%s%s", separator, child);
			separator = ",";
		}
		putchar('\n');
	}
	json_object_put(lines);
}

static void print_tree(struct tree *tree, const json_object *hosts, const size_t *leaves)
{
	json_object *groups = json_object_new_object(), *pods = json_object_new_object();
	json_object *core = json_object_new_object();
	size_t *pod_numbers = must_calloc(row_count(tree->switches), sizeof(*pod_numbers));

	for (size_t i = 0; i < row_count(hosts); i++) {
		const char *group;
		size_t *number;
		char pod[32];

		if (leaves[i] == NO_LEAF)
			continue;
		group = get_text(json_object_array_get_idx(
					 tree->switches, weft_union_find(tree->groups, leaves[i])),
				 "name");
		number = &pod_numbers[weft_union_find(tree->pods, leaves[i])];
		*number = *number ?: (size_t)json_object_object_length(pods) + 1;
		snprintf(pod, sizeof(pod), "weft-pod%zu", *number);
		add_child(groups, group,
			  json_object_get_string(json_object_array_get_idx(hosts, i)));
		add_child(pods, pod, group);
		add_child(core, "weft-core", pod);
	}
	if (json_object_object_length(pods) == 1)
		json_object_object_del(core, "weft-core");
	puts("# Written by \"weftctl topology --slurm\".");
	print_lines(groups, "Nodes");
	print_lines(pods, "Switches");
	print_lines(core, "Switches");
	free(pod_numbers);
}

int print_for_slurm(const json_object *switches, char **words)
{
	json_object *hosts = *words ? hosts_in_words(words) : json_object_get(hosts_in_file());
	size_t count = row_count(switches), *leaves;
	struct tree tree = { .switches = switches };
	int status = EXIT_SUCCESS;

	if (!row_count(hosts))
		fail(EXIT_USAGE,
		     "--slurm needs the nodes: name them, or list them in the hosts file");
	leaves = must_calloc(row_count(hosts), sizeof(*leaves));
	tree.groups = weft_union_init(must_calloc(count, sizeof(*tree.groups)), count);
	tree.pods = weft_union_init(must_calloc(count, sizeof(*tree.pods)), count);
	tree.by_subnet = json_object_new_object();
	for (size_t place = 0; place < count; place++)
		add_leaf(&tree, place);
	for (size_t i = 0; i < row_count(hosts); i++) {
		leaves[i] =
			attach(&tree, json_object_get_string(json_object_array_get_idx(hosts, i)));
		status = leaves[i] == NO_LEAF ? EXIT_FOUND : status;
	}
	print_tree(&tree, hosts, leaves);
	json_object_put(tree.by_subnet);
	json_object_put(hosts);
	free(tree.groups);
	free(tree.pods);
	free(leaves);
	return status;
}
