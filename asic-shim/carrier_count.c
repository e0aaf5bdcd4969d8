// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "asic-shim/carrier_count.h"
#include "asic-shim/index.h"
#include "asic-shim/system.h"

struct counter {
	uint32_t ifindex;
	int fd;
};

static struct index counters = { .compare = index_compare_u32 };

/* One of our own, attached nowhere: /sys may show another network namespace. */
static int sysfs_fd = -1;

void carrier_count_open(void)
{
	int context = fsopen("sysfs", FSOPEN_CLOEXEC);

	if (context < 0)
		return;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		sysfs_fd = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(context);
}

static struct counter *counter_of(const struct link *link)
{
	struct counter *counter = index_find(&counters, &link->ifindex);
	char path[64];
	int fd;

	if (counter || sysfs_fd < 0)
		return counter;
	snprintf(path, sizeof(path), "class/net/%s/carrier_changes", link->name);
	fd = openat(sysfs_fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	counter = must_calloc(1, sizeof(*counter));
	*counter = (struct counter){ link->ifindex, fd };
	index_add(&counters, counter);
	return counter;
}

static void forget(struct counter *counter)
{
	index_remove(&counters, counter);
	close(counter->fd);
	free(counter);
}

bool carrier_count_read(const struct link *link, uint32_t *count)
{
	struct counter *counter = counter_of(link);
	char text[16] = "";

	if (!counter)
		return false;
	if (pread(counter->fd, text, sizeof(text) - 1, 0) <= 0) {
		forget(counter);
		return false;
	}
	*count = strtoul(text, NULL, 10);
	return true;
}

void carrier_count_prune(void)
{
	struct counter *counter;

	index_each (&counters, counter)
		if (!links_find(counter->ifindex))
			forget(counter);
}
