// SPDX-License-Identifier: GPL-2.0-or-later
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#include "agent/names.h"

static struct name text_name(const char *text)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s", text);
	return name;
}

struct name number_name(uint32_t number)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%u", number);
	return name;
}

struct name color_name(const Weft__Snapshot *snapshot, uint32_t color)
{
	for (size_t i = 0; i < snapshot->n_colors; i++)
		if (snapshot->colors[i]->number == color && snapshot->colors[i]->name[0])
			return text_name(snapshot->colors[i]->name);
	return color ? number_name(color) : text_name("none");
}

struct name leaf_name(const Weft__LeafState *leaf)
{
	uint32_t router_id = htonl(leaf->router_id);
	struct name name;

	if (router_id)
		inet_ntop(AF_INET, &router_id, name.text, sizeof(name.text));
	else if (leaf->asn)
		snprintf(name.text, sizeof(name.text), "AS%u", leaf->asn);
	else
		snprintf(name.text, sizeof(name.text), "%016" PRIx64, leaf->origin);
	return name;
}

struct name port_name(const Weft__Snapshot *snapshot, uint32_t ifindex)
{
	for (size_t i = 0; i < snapshot->n_links; i++)
		if (snapshot->links[i]->ifindex == ifindex)
			return text_name(snapshot->links[i]->name);
	return number_name(ifindex);
}
