// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded into weft-shim, as most kernels that run the tests have no psample. The shim's question
 * for that family is answered with the controller's own, whose group "notify" passes for "packets".
 * sampler.py sends the samples to that group.
 */
#include <string.h>
#include <sys/socket.h>

#define NAME_BYTES 8
#define MAX_REQUEST_BYTES 64

static int asking_fd = -1;

static char *find(char *data, size_t size, const char name[NAME_BYTES])
{
	for (size_t at = 0; at + NAME_BYTES <= size; at++)
		if (!memcmp(data + at, name, NAME_BYTES))
			return data + at;
	return NULL;
}

ssize_t send(int fd, const void *data, size_t size, int flags)
{
	char copy[MAX_REQUEST_BYTES], *name = NULL;

	if (size <= sizeof(copy))
		name = find(memcpy(copy, data, size), size, "psample");
	if (name) {
		memcpy(name, "nlctrl\0", NAME_BYTES);
		asking_fd = fd;
	}
	return sendto(fd, name ? copy : data, size, flags, NULL, 0);
}

ssize_t recv(int fd, void *data, size_t size, int flags)
{
	ssize_t length = recvfrom(fd, data, size, flags, NULL, NULL);
	char *name = fd == asking_fd && length > 0 ? find(data, length, "notify\0") : NULL;

	/* The longer name takes the padding, and its attribute's length grows by one. */
	if (name) {
		unsigned short attribute_length = 4 + NAME_BYTES;

		memcpy(name, "packets", NAME_BYTES);
		memcpy(name - 4, &attribute_length, sizeof(attribute_length));
		asking_fd = -1;
	}
	return length;
}
