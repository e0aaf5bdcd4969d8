// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Netlink requests. libnl builds them, but would blur the errno and drop the kernel's reason. Calls
 * return 0 or a negative errno, and free the message.
 */
#ifndef WEFT_SHIM_LINUX_NETLINK_H
#define WEFT_SHIM_LINUX_NETLINK_H

#include <netlink/msg.h>

/* The protocol number on our nexthops, and on zebra's ip rules for tenants. */
#define RTPROT_WEFT 87
typedef void netlink_reader(struct nlmsghdr *reply, void *context);
int netlink_route_open(void);
void netlink_route_close(void);
/* The sender that the kernel names in the news of our changes. It is 0 before the first. */
uint32_t netlink_route_port(void);
struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size);
/* A netlink socket that gives the kernel's reasons, or a negative errno. */
int netlink_socket(int protocol);
int netlink_ask_on(int fd, struct nl_msg *message, netlink_reader *read, void *context);
/* Subscribes a generic netlink socket to one of a family's multicast groups. */
int netlink_join(int fd, const char *family, const char *group);
/* Reads what is waiting, and returns the first error among it. It never blocks. */
int netlink_drain(int fd, netlink_reader *read, void *context);
int netlink_ask(struct nl_msg *message, netlink_reader *read, void *context);
int netlink_tell(struct nl_msg *message);
/* The kernel's words for the last failure. */
const char *netlink_reason(void);
/* Lists the objects of a kind, and deletes those for which describe returns a request. */
void netlink_purge(struct nl_msg *dump, struct nl_msg *(*describe)(struct nlmsghdr *object));
/* 0 if it is absent. */
uint32_t netlink_u32(struct nlmsghdr *message, size_t header_size, int attribute);
/* NULL if it is absent, or the nest is. */
struct nlattr *netlink_inside(const struct nlattr *nest, int type);

#endif
