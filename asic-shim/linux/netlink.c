// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/genetlink.h>
#include <netlink/attr.h>

#include "asic-shim/linux/netlink.h"
#include "daemon/system.h"

#define MESSAGE_BYTES 8192
#define REPLY_BYTES 65536
/* A socket may fill as fast as it is read. */
#define MAX_READS 1024

struct purge {
	struct nl_msg *(*describe)(struct nlmsghdr *object);
	struct nl_msg **requests;
	size_t count;
};

struct multicast_group {
	const char *name;
	uint32_t id; /* 0 until it is found */
};

static int rtnl = -1;
static struct nlmsghdr buffer[REPLY_BYTES / sizeof(struct nlmsghdr)];
static char reason[160];

int netlink_socket(int protocol)
{
	int on = 1, fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	return fd;
}

int netlink_route_open(void)
{
	rtnl = netlink_socket(NETLINK_ROUTE);
	return rtnl < 0 ? rtnl : 0;
}

void netlink_route_close(void)
{
	close(rtnl);
	rtnl = -1;
}

uint32_t netlink_route_port(void)
{
	struct sockaddr_nl address = { 0 };
	socklen_t size = sizeof(address);

	getsockname(rtnl, (struct sockaddr *)&address, &size);
	return address.nl_pid;
}

const char *netlink_reason(void)
{
	return reason;
}

struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size)
{
	struct nl_msg *message = must_have(nlmsg_alloc_size(MESSAGE_BYTES));

	nlmsg_put(message, 0, 0, type, 0, NLM_F_REQUEST | NLM_F_ACK | flags);
	nlmsg_append(message, (void *)header, size, NLMSG_ALIGNTO);
	return message;
}

static int fail(int error, const struct nlattr *words)
{
	snprintf(reason, sizeof(reason), "%s", words ? nla_get_string(words) : strerror(-error));
	return error;
}

static int read_verdict(struct nlmsghdr *reply)
{
	size_t size = reply->nlmsg_type == NLMSG_DONE ? sizeof(int) : sizeof(struct nlmsgerr);
	int error = *(int *)nlmsg_data(reply);

	return error ? fail(error, nlmsg_find_attr(reply, size, NLMSGERR_ATTR_MSG)) : 0;
}

int netlink_ask_on(int fd, struct nl_msg *message, netlink_reader *read, void *context)
{
	static uint32_t sequence;
	struct nlmsghdr *request = nlmsg_hdr(message);
	int length;

	request->nlmsg_seq = ++sequence;
	length = send(fd, request, request->nlmsg_len, 0);
	nlmsg_free(message);
	while (length >= 0 && (length = TEMP_FAILURE_RETRY(recv(fd, buffer, REPLY_BYTES, 0))) > 0) {
		for (struct nlmsghdr *reply = buffer; nlmsg_ok(reply, length);
		     reply = nlmsg_next(reply, &length)) {
			if (reply->nlmsg_seq != sequence)
				continue;
			if (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE)
				return read_verdict(reply);
			if (read)
				read(reply, context);
		}
	}
	return fail(-errno, NULL);
}

int netlink_drain(int fd, netlink_reader *read, void *context)
{
	int error = 0;

	for (int reads = 0; reads < MAX_READS; reads++) {
		int length = recv(fd, buffer, REPLY_BYTES, MSG_DONTWAIT);

		/* An overflow is reported once, ahead of what did fit. */
		if (length < 0 && errno != ENOBUFS)
			break;
		for (struct nlmsghdr *message = buffer; nlmsg_ok(message, length);
		     message = nlmsg_next(message, &length)) {
			if (message->nlmsg_type == NLMSG_ERROR)
				error = error ?: read_verdict(message);
			else if (read)
				read(message, context);
		}
	}
	return error;
}

int netlink_ask(struct nl_msg *message, netlink_reader *read, void *context)
{
	return netlink_ask_on(rtnl, message, read, context);
}

int netlink_tell(struct nl_msg *message)
{
	return netlink_ask(message, NULL, NULL);
}

uint32_t netlink_u32(struct nlmsghdr *message, size_t header_size, int attribute)
{
	struct nlattr *found = nlmsg_find_attr(message, header_size, attribute);

	return found ? nla_get_u32(found) : 0;
}

struct nlattr *netlink_inside(const struct nlattr *nest, int type)
{
	return nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL;
}

static void collect(struct nlmsghdr *object, void *context)
{
	struct purge *purge = context;
	struct nl_msg *request = purge->describe(object);

	if (!request)
		return;
	/* It doubles at each power of two. */
	if (!(purge->count & (purge->count - 1)))
		purge->requests = must_have(reallocarray(purge->requests, 2 * purge->count + 1,
							 sizeof(*purge->requests)));
	/* Cut down to its length, as there may be very many. */
	purge->requests[purge->count++] = must_have(nlmsg_convert(nlmsg_hdr(request)));
	nlmsg_free(request);
}

void netlink_purge(struct nl_msg *dump, struct nl_msg *(*describe)(struct nlmsghdr *object))
{
	struct purge purge = { .describe = describe };

	netlink_ask(dump, collect, &purge);
	for (size_t i = 0; i < purge.count; i++)
		netlink_tell(purge.requests[i]);
	free(purge.requests);
}

static void find_group(struct nlmsghdr *reply, void *context)
{
	struct nlattr *each, *groups = nlmsg_find_attr(reply, GENL_HDRLEN, CTRL_ATTR_MCAST_GROUPS);
	struct multicast_group *wanted = context;
	int left;

	if (!groups)
		return;
	nla_for_each_nested(each, groups, left)
	{
		struct nlattr *name = netlink_inside(each, CTRL_ATTR_MCAST_GRP_NAME);
		struct nlattr *id = netlink_inside(each, CTRL_ATTR_MCAST_GRP_ID);

		if (name && id && !nla_strcmp(name, wanted->name))
			wanted->id = nla_get_u32(id);
	}
}

int netlink_join(int fd, const char *family, const char *group)
{
	struct genlmsghdr header = { .cmd = CTRL_CMD_GETFAMILY };
	struct nl_msg *message = netlink_message(GENL_ID_CTRL, 0, &header, sizeof(header));
	struct multicast_group wanted = { .name = group };

	nla_put_string(message, CTRL_ATTR_FAMILY_NAME, family);
	netlink_ask_on(fd, message, find_group, &wanted);
	if (!wanted.id)
		return -ENOENT;
	return setsockopt(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &wanted.id, sizeof(wanted.id))
		       ? -errno
		       : 0;
}
