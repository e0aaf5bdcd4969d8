// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What is done to nftables many times a second. libnftables would first copy every table of the
 * firewall into its cache, and then give the answer as text.
 */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <netinet/in.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <netlink/attr.h>

#include "asic-shim/linux/netlink.h"
#include "asic-shim/linux/nftables.h"
#include "daemon/text.h"

/* A transaction is one datagram, and must fit the socket's buffer. */
#define FULL_BYTES 65536

struct element_listing {
	nftables_element_reader *read;
	void *context;
};

struct counter_listing {
	nftables_counter_reader *read;
	void *context;
};

static int fd = -1;
static struct text transaction;

static int socket_fd(void)
{
	if (fd < 0)
		fd = netlink_socket(NETLINK_NETFILTER);
	return fd;
}

void nftables_netlink_close(void)
{
	if (fd >= 0)
		close(fd);
	fd = -1;
}

/* Every kind of object has its table as attribute 1. NULL stands for all. */
static struct nl_msg *request(int type, int flags, const char *table)
{
	struct nfgenmsg header = { .nfgen_family = table ? NFPROTO_INET : NFPROTO_UNSPEC };
	struct nl_msg *message =
		netlink_message(NFNL_SUBSYS_NFTABLES << 8 | type, flags, &header, sizeof(header));

	if (table)
		nla_put_string(message, NFTA_SET_ELEM_LIST_TABLE, table);
	return message;
}

static struct nlattr *top(struct nlmsghdr *reply, int type)
{
	return nlmsg_find_attr(reply, sizeof(struct nfgenmsg), type);
}

static struct backend_counter counter_in(const struct nlattr *nest)
{
	return (struct backend_counter){
		be64toh(nla_get_u64(netlink_inside(nest, NFTA_COUNTER_PACKETS))),
		be64toh(nla_get_u64(netlink_inside(nest, NFTA_COUNTER_BYTES)))
	};
}

static void read_elements(struct nlmsghdr *reply, void *context)
{
	struct nlattr *element, *list = top(reply, NFTA_SET_ELEM_LIST_ELEMENTS);
	const struct element_listing *listing = context;
	int left;

	if (!list)
		return;
	nla_for_each_nested(element, list, left)
	{
		struct nlattr *counter =
			netlink_inside(netlink_inside(element, NFTA_SET_ELEM_EXPR), NFTA_EXPR_DATA);
		struct nftables_key key = { 0 };

		key.size = nla_memcpy(
			key.words,
			netlink_inside(netlink_inside(element, NFTA_SET_ELEM_KEY), NFTA_DATA_VALUE),
			sizeof(key.words));
		listing->read(&key, counter_in(counter), listing->context);
	}
}

int nftables_read_elements(const char *table, const char *set, nftables_element_reader *read,
			   void *context)
{
	struct nl_msg *message = request(NFT_MSG_GETSETELEM, NLM_F_DUMP, table);

	nla_put_string(message, NFTA_SET_ELEM_LIST_SET, set);
	return netlink_ask_on(socket_fd(), message, read_elements,
			      &(struct element_listing){ read, context });
}

static void count_element(const struct nftables_key *key, struct backend_counter counter,
			  void *count)
{
	++*(size_t *)count;
}

size_t nftables_count_elements(const char *table, const char *set)
{
	size_t count = 0;

	nftables_read_elements(table, set, count_element, &count);
	return count;
}

static void read_counter(struct nlmsghdr *reply, void *context)
{
	const struct counter_listing *listing = context;
	struct nlattr *name = top(reply, NFTA_OBJ_NAME);

	if (name)
		listing->read(nla_get_string(name), counter_in(top(reply, NFTA_OBJ_DATA)).packets,
			      listing->context);
}

void nftables_read_counters(const char *table, nftables_counter_reader *read, void *context)
{
	struct nl_msg *message = request(NFT_MSG_GETOBJ, NLM_F_DUMP, table);

	nla_put_u32(message, NFTA_OBJ_TYPE, htonl(NFT_OBJECT_COUNTER));
	netlink_ask_on(socket_fd(), message, read_counter,
		       &(struct counter_listing){ read, context });
}

static void count_rule(struct nlmsghdr *reply, void *count)
{
	++*(size_t *)count;
}

size_t nftables_count_rules(const char *table)
{
	size_t count = 0;

	netlink_ask_on(socket_fd(), request(NFT_MSG_GETRULE, NLM_F_DUMP, table), count_rule,
		       &count);
	return count;
}

static void note_other_table(struct nlmsghdr *reply, void *found)
{
	const struct nlattr *name = top(reply, NFTA_TABLE_NAME);

	if (name && nla_strcmp(name, NFTABLES_CLASSES) && nla_strcmp(name, NFTABLES_SAMPLES) &&
	    nla_strcmp(name, NFTABLES_PROBES) && nla_strcmp(name, NFTABLES_GUARD))
		*(bool *)found = true;
}

bool nftables_has_other_tables(void)
{
	bool found = false;

	netlink_ask_on(socket_fd(), request(NFT_MSG_GETTABLE, NLM_F_DUMP, NULL), note_other_table,
		       &found);
	return found;
}

/* Only a failure is answered. */
static void append(struct nl_msg *message)
{
	struct nlmsghdr *header = nlmsg_hdr(message);

	header->nlmsg_flags &= ~NLM_F_ACK;
	fwrite(header, NLMSG_ALIGN(header->nlmsg_len), 1, transaction.file);
	nlmsg_free(message);
}

static void append_bound(int type)
{
	struct nfgenmsg header = { .res_id = htons(NFNL_SUBSYS_NFTABLES) };

	append(netlink_message(type, 0, &header, sizeof(header)));
}

static void begin(void)
{
	if (transaction.file)
		return;
	text_open(&transaction);
	append_bound(NFNL_MSG_BATCH_BEGIN);
}

static struct nlattr *start_nest(struct nl_msg *message, int type)
{
	return nla_nest_start(message, type | NLA_F_NESTED);
}

static void put_goto(struct nl_msg *message, const char *chain)
{
	struct nlattr *data = start_nest(message, NFTA_SET_ELEM_DATA);
	struct nlattr *verdict = start_nest(message, NFTA_DATA_VERDICT);

	nla_put_u32(message, NFTA_VERDICT_CODE, htonl(NFT_GOTO));
	nla_put_string(message, NFTA_VERDICT_CHAIN, chain);
	nla_nest_end(message, verdict);
	nla_nest_end(message, data);
}

static void append_element(struct nl_msg *message, const char *set, const struct nftables_key *key,
			   const char *chain)
{
	nla_put_string(message, NFTA_SET_ELEM_LIST_SET, set);
	if (key) {
		struct nlattr *list = start_nest(message, NFTA_SET_ELEM_LIST_ELEMENTS);
		struct nlattr *element = start_nest(message, NFTA_LIST_ELEM);
		struct nlattr *value = start_nest(message, NFTA_SET_ELEM_KEY);

		nla_put(message, NFTA_DATA_VALUE, key->size, key->words);
		nla_nest_end(message, value);
		if (chain)
			put_goto(message, chain);
		nla_nest_end(message, element);
		nla_nest_end(message, list);
	}
	begin();
	append(message);
}

void nftables_set_dormant(const char *table, bool dormant)
{
	struct nl_msg *message = request(NFT_MSG_NEWTABLE, 0, table);

	nla_put_u32(message, NFTA_TABLE_FLAGS, htonl(dormant ? NFT_TABLE_F_DORMANT : 0));
	begin();
	append(message);
}

void nftables_add_element(const char *table, const char *set, const struct nftables_key *key,
			  const char *chain)
{
	append_element(request(NFT_MSG_NEWSETELEM, NLM_F_CREATE, table), set, key, chain);
}

void nftables_delete_element(const char *table, const char *set, const struct nftables_key *key)
{
	append_element(request(NFT_MSG_DELSETELEM, 0, table), set, key, NULL);
}

bool nftables_is_full(void)
{
	return transaction.file && ftell(transaction.file) >= FULL_BYTES;
}

/* The kernel has done it all, and queued its complaints, by the time that send returns. */
int nftables_commit(void)
{
	int error;

	if (!transaction.file)
		return 0;
	append_bound(NFNL_MSG_BATCH_END);
	text_close(&transaction);
	error = send(socket_fd(), transaction.data, transaction.size, 0) < 0
			? -errno
			: netlink_drain(fd, NULL, NULL);
	free(transaction.data);
	transaction = (struct text){ 0 };
	return error;
}
