// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel back end. A group is a resilient nexthop group. Class 0 has its routes beside zebra's,
 * at a better metric, so that a switchdev driver can offload them. Each other class has a table of
 * its own: nftables marks the packet, and an ip rule takes the mark there.
 */
#ifndef WEFT_SHIM_KERNEL_KERNEL_H
#define WEFT_SHIM_KERNEL_KERNEL_H

#include <netlink/msg.h>

#include "asic-shim/shadow/shadow.h"
#include "asic-shim/shadow/trouble.h"

/* On our nexthops and ip rules. */
#define KERNEL_PROTOCOL 87
/* zebra takes no notice of ids that have bits 28 and 29, and gives out none this high. */
#define KERNEL_GROUP_IDS 0x37000000U
#define KERNEL_NEXTHOP_IDS 0x38000000U

/* A mark holds a slot for the table and one for the class. Its other bits are left alone. */
#define KERNEL_TABLE_MASK 0xff000000U
#define KERNEL_CLASS_MASK 0x00ff0000U
#define KERNEL_MARK_MASK (KERNEL_TABLE_MASK | KERNEL_CLASS_MASK)
#define KERNEL_FIRST_TABLE 2100000000U
#define KERNEL_LAST_TABLE (KERNEL_FIRST_TABLE + UINT16_MAX)

/* One table, as one class sees it. Without a class it is the table itself, as a rule chose it. */
struct kernel_view {
	uint32_t mark;
	struct shadow_choice choice;
	bool wanted;
};

static inline bool kernel_view_has_class(const struct kernel_view *view)
{
	return view->mark & KERNEL_CLASS_MASK;
}

static inline uint32_t kernel_view_table(const struct kernel_view *view)
{
	return kernel_view_has_class(view) ? KERNEL_FIRST_TABLE + (view->mark >> 16)
					   : view->choice.table;
}

extern const struct backend kernel_backend;

/* rtnl.c. Calls give 0 or a negative errno, and free the message. */
typedef void kernel_reader(struct nlmsghdr *reply, void *context);
int kernel_rtnl_open(void);
void kernel_rtnl_close(void);
struct nl_msg *kernel_message(int type, int flags, const void *header, size_t size);
int kernel_ask(struct nl_msg *message, kernel_reader *read, void *context);
int kernel_tell(struct nl_msg *message);
/* The kernel's words for the last failure. */
const char *kernel_reason(void);
/* Lists the objects of a kind, and deletes those for which describe returns a request. */
void kernel_purge(struct nl_msg *dump, struct nl_msg *(*describe)(struct nlmsghdr *object));
/* 0 if it is absent. */
uint32_t kernel_u32(struct nlmsghdr *message, size_t header_size, int attribute);

/* nexthops.c */
struct kernel_nexthop {
	struct weft_nexthop address;
	uint32_t id;
	size_t references;
	bool installed; /* as far as we know: the kernel drops it with its port's carrier */
};

struct kernel_nexthop *kernel_nexthop_hold(const struct weft_nexthop *address);
void kernel_nexthop_release(struct kernel_nexthop *nexthop);
int kernel_nexthop_install(uint32_t id, const struct weft_nexthop *address);
void kernel_nexthop_delete(uint32_t id);
struct nl_msg *kernel_nexthop_message(int type, int flags, uint32_t id);
void kernel_nexthops_purge(void);

/* resilient.c */
struct kernel_member {
	struct kernel_nexthop *nexthop;
	uint64_t earlier_packets; /* the kernel counts from zero after each write */
	uint64_t packets;
};

struct kernel_group {
	bool installed;
	uint64_t counted_ns;
	struct kernel_member members[];
};

static inline uint32_t kernel_group_id(const struct backend_group *group)
{
	return KERNEL_GROUP_IDS | group->serial;
}

int kernel_resilient_create(const struct backend_group *group);
/* -ENOENT if the kernel has dropped it, and its routes with it. */
int kernel_resilient_replace(const struct backend_group *group);
/* Reads the counters, and returns whether the kernel has the members and weights that it should. */
bool kernel_resilient_inspect(const struct backend_group *group);
void kernel_group_read(struct backend_group *group, struct backend_bucket *buckets);

/* groups.c */
void kernel_groups_write(void);
/* Comes after the routes, which must first have left these groups. */
void kernel_groups_retire(void);
void kernel_groups_audit(void);
struct backend_counter kernel_member_counter(struct backend_group *group, size_t member);

/* routes.c */
void kernel_routes_write(void);
void kernel_routes_retry(void);
void kernel_routes_fill(const struct kernel_view *view);
void kernel_routes_empty(const struct kernel_view *view);
void kernel_routes_purge(void);
/* Asks the kernel where a packet with this mark would go. */
int kernel_route_get(const struct weft_flow *flow, uint32_t mark, struct weft_nexthop *nexthop);

/* views.c */
extern struct index kernel_views;
/* These are 0 if there is no need for one, or no room. */
uint32_t kernel_table_mark(uint32_t table, bool chosen_by_rule);
uint32_t kernel_class_mark(uint32_t class_id);
/* Does nothing unless the shadow's changes call for it. */
void kernel_views_update(void);
void kernel_views_audit(void);

/* ip_rules.c */
int kernel_ip_rule_add(const struct kernel_view *view);
void kernel_ip_rule_delete(const struct kernel_view *view);
void kernel_ip_rules_purge(void);

/* nft.c */
void kernel_nft_write(bool wanted);
void kernel_nft_audit(void);
void kernel_nft_purge(void);
uint64_t kernel_rule_packets(size_t position);

/* ruleset.c: the commands that define the chain, for the caller to free. */
#define KERNEL_NFT_TABLE "inet weft"
char *kernel_ruleset(void);

#endif
