// SPDX-License-Identifier: GPL-2.0-or-later
#include "asic-shim/fib/port_classes.h"
#include "daemon/index.h"

#define MAX_PORT_CLASSES 4096

struct entry {
	uint32_t ifindex;
	struct backend_port_class port_class;
};

static struct index entries = { .compare = index_compare_u32 };

const char *port_classes_check(Weft__PortClass *const *messages, size_t count)
{
	if (count > MAX_PORT_CLASSES)
		return "there are more than 4096 port classes";
	for (size_t i = 0; i < count; i++) {
		if (!messages[i]->ifindex)
			return "a port class needs an ifindex";
		for (size_t earlier = 0; earlier < i; earlier++)
			if (messages[earlier]->ifindex == messages[i]->ifindex)
				return "a port has two classes";
	}
	return NULL;
}

void port_classes_replace(Weft__PortClass *const *messages, size_t count)
{
	index_delete_all(&entries);
	for (size_t i = 0; i < count; i++) {
		struct entry *entry = index_find_or_add(&entries, &messages[i]->ifindex, *entry);

		entry->port_class = (struct backend_port_class){ messages[i]->class_id,
								 messages[i]->skip_rules };
	}
}

size_t port_classes_count(void)
{
	return entries.count;
}

struct backend_port_class port_classes_find(uint32_t ifindex)
{
	const struct entry *entry = index_find(&entries, &ifindex);

	return entry ? entry->port_class : (struct backend_port_class){ 0 };
}
