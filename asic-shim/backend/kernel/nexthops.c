// SPDX-License-Identifier: GPL-2.0-or-later
/* The single nexthops that groups are made of. */
#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <linux/nexthop.h>
#include <netlink/attr.h>

#include "asic-shim/backend/kernel/kernel.h"
#include "core/flow.h"
#include "daemon/system.h"
#include "daemon/text.h"

/* The upper half of the ids is for private nexthops. */
#define MAX_SERIAL (SHADOW_MAX_SERIAL >> 1)
#define PRIVATE (MAX_SERIAL + 1)

static int compare_keys(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct kernel_nexthop, id));
}

static struct index nexthops = { .compare = compare_keys };
static struct index adopted = { .compare = compare_keys };

struct nl_msg *kernel_nexthop_message(int type, int flags, uint32_t id)
{
	struct nhmsg header = { .nh_protocol = type == RTM_NEWNEXTHOP ? RTPROT_WEFT : 0 };
	struct nl_msg *message = netlink_message(type, flags, &header, sizeof(header));

	if (id)
		nla_put_u32(message, NHA_ID, id);
	return message;
}

int kernel_nexthop_install(struct kernel_nexthop *nexthop, const struct weft_nexthop *address)
{
	struct nl_msg *message =
		kernel_nexthop_message(RTM_NEWNEXTHOP, NLM_F_CREATE | NLM_F_EXCL, nexthop->id);
	struct nhmsg *header = nlmsg_data(nlmsg_hdr(message));
	int error;

	header->nh_family = socket_family(&address->gateway);
	/* zebra has resolved it already. */
	header->nh_flags = RTNH_F_ONLINK;
	nla_put_u32(message, NHA_OIF, address->ifindex);
	nla_put(message, NHA_GATEWAY, weft_address_size(&address->gateway), address->gateway.words);
	error = netlink_tell(message);
	nexthop->creations += !error;
	nexthop->installed = !error || error == -EEXIST;
	return nexthop->installed ? 0 : error;
}

void kernel_nexthop_delete(uint32_t id)
{
	netlink_tell(kernel_nexthop_message(RTM_DELNEXTHOP, 0, id));
}

static bool is_taken(uint32_t id)
{
	const struct kernel_nexthop *nexthop;

	index_each (&nexthops, nexthop)
		if (nexthop->id == id)
			return true;
	return false;
}

static struct kernel_nexthop *hold(const struct kernel_nexthop *key)
{
	struct kernel_nexthop *nexthop = index_find(&nexthops, key);
	static uint32_t serial;

	if (!nexthop) {
		nexthop = must_calloc(1, sizeof(*nexthop));
		*nexthop = *key;
		nexthop->id = key->private_id;
		while (!nexthop->id || is_taken(nexthop->id)) {
			serial = serial % MAX_SERIAL + 1;
			nexthop->id = KERNEL_NEXTHOP_IDS | serial;
		}
		index_add(&nexthops, nexthop);
	}
	nexthop->references++;
	return nexthop;
}

struct kernel_nexthop *kernel_nexthop_hold(const struct weft_nexthop *address)
{
	return hold(&(struct kernel_nexthop){ .address = *address });
}

/* Its id is a hash, so that the next shim finds it again. */
struct kernel_nexthop *kernel_nexthop_hold_private(const struct weft_nexthop *address,
						   uint32_t path_set)
{
	uint64_t hash = weft_hash_step(path_set, (uint64_t)address->ifindex << 32);
	struct kernel_nexthop key = { .address = *address };

	hash = weft_hash_address(hash, &address->gateway);
	do
		key.private_id = KERNEL_NEXTHOP_IDS | PRIVATE | (hash++ & MAX_SERIAL);
	while (!index_find(&nexthops, &key) && is_taken(key.private_id));
	return hold(&key);
}

void kernel_nexthop_release(struct kernel_nexthop *nexthop)
{
	if (--nexthop->references)
		return;
	kernel_nexthop_delete(nexthop->id);
	index_delete(&nexthops, nexthop);
}

void kernel_gateway_ports(struct index *ifindexes)
{
	struct kernel_nexthop *nexthop;

	index_each (&nexthops, nexthop)
		if (!index_find(ifindexes, &nexthop->address.ifindex))
			index_add(ifindexes, &nexthop->address.ifindex);
}

static struct nl_msg *describe_if_ours(struct nlmsghdr *object)
{
	const struct nhmsg *header = nlmsg_data(object);
	uint32_t id = netlink_u32(object, sizeof(*header), NHA_ID);
	uint32_t range = id & ~SHADOW_MAX_SERIAL;

	if (header->nh_protocol != RTPROT_WEFT ||
	    (range != KERNEL_GROUP_IDS && range != KERNEL_NEXTHOP_IDS))
		return NULL;
	return kernel_nexthop_message(RTM_DELNEXTHOP, 0, id);
}

static void adopt(struct nlmsghdr *object, void *context)
{
	const struct nhmsg *header = nlmsg_data(object);
	struct nlattr *gateway = nlmsg_find_attr(object, sizeof(*header), NHA_GATEWAY);
	uint32_t id = netlink_u32(object, sizeof(*header), NHA_ID);
	struct kernel_nexthop *nexthop;

	if (header->nh_protocol != RTPROT_WEFT || (id & ~SHADOW_MAX_SERIAL) != KERNEL_NEXTHOP_IDS ||
	    !gateway)
		return;
	nexthop = must_calloc(1, sizeof(*nexthop));
	*nexthop = (struct kernel_nexthop){ .private_id = id & PRIVATE ? id : 0,
					    .id = id,
					    .references = 1 };
	nexthop->address.ifindex = netlink_u32(object, sizeof(*header), NHA_OIF);
	weft_address_from_bytes(&nexthop->address.gateway, nla_data(gateway), nla_len(gateway));
	/* A filler repeats a member's address. Its id must not be given out while it exists. */
	if (index_find(&nexthops, nexthop))
		nexthop->address = (struct weft_nexthop){ .gateway.words = { id } };
	index_add(&nexthops, nexthop);
	index_add(&adopted, nexthop);
}

void kernel_nexthops_adopt(void)
{
	netlink_ask(kernel_nexthop_message(RTM_GETNEXTHOP, NLM_F_DUMP, 0), adopt, NULL);
}

static struct nl_msg *describe_if_stale(struct nlmsghdr *object)
{
	uint32_t id = netlink_u32(object, sizeof(struct nhmsg), NHA_ID);

	return kernel_group_exists(id) || (id & ~SHADOW_MAX_SERIAL) != KERNEL_GROUP_IDS
		       ? NULL
		       : describe_if_ours(object);
}

void kernel_nexthops_sweep(void)
{
	struct kernel_nexthop *nexthop;

	netlink_purge(kernel_nexthop_message(RTM_GETNEXTHOP, NLM_F_DUMP, 0), describe_if_stale);
	index_each (&adopted, nexthop) {
		index_remove(&adopted, nexthop);
		kernel_nexthop_release(nexthop);
	}
}

/* The routes that use them go too. */
void kernel_nexthops_purge(void)
{
	netlink_purge(kernel_nexthop_message(RTM_GETNEXTHOP, NLM_F_DUMP, 0), describe_if_ours);
}
