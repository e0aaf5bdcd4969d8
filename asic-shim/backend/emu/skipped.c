// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Looks for policy that Linux would apply to a forwarded packet, and that the pipeline passes by.
 * Each kind that is found is a problem.
 */
#include <fcntl.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>
#include <netinet/in.h>
#include <linux/fib_rules.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <linux/xfrm.h>
#include <netlink/attr.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/netlink.h"
#include "asic-shim/linux/nftables.h"

#define PASSES_BY "the emulator forwards packets past "
#define REMEDY ": use the kernel back end"

static struct problem nftables, iptables, ip_rules, ipsec, rp_filter, no_egress;

/* Only root may open these, so that is done at the start. Their module creates them. */
static struct legacy_tables {
	const char *command, *path;
	int fd;
} legacy[] = {
	{ "iptables-legacy", "/proc/net/ip_tables_names", -1 },
	{ "ip6tables-legacy", "/proc/net/ip6_tables_names", -1 },
};
#define LEGACY_END (legacy + sizeof(legacy) / sizeof(*legacy))

/* A kernel that lacks the protocol has no such policy either. */
static void dump(int protocol, int type, const void *header, size_t size, netlink_reader *read)
{
	int fd = netlink_socket(protocol);

	if (fd < 0)
		return;
	netlink_ask_on(fd, netlink_message(type, NLM_F_DUMP, header, size), read, NULL);
	close(fd);
}

static bool is_served(const struct nlattr *name)
{
	return emu_port_queue(if_nametoindex(nla_get_string(name)));
}

static uint32_t nft_number(const struct nlattr *attribute)
{
	return attribute ? ntohl(nla_get_u32(attribute)) : 0;
}

static bool hooks_a_port(const struct nlattr *hook)
{
	struct nlattr *one = netlink_inside(hook, NFTA_HOOK_DEV),
		      *all = netlink_inside(hook, NFTA_HOOK_DEVS), *each;
	int left;

	if (!all)
		return one && is_served(one);
	nla_for_each_nested(each, all, left) if (is_served(each)) return true;
	return false;
}

static bool sees_forwarded_packets(uint8_t family, const struct nlattr *hook)
{
	uint32_t number = nft_number(netlink_inside(hook, NFTA_HOOK_HOOKNUM));

	if (family == NFPROTO_NETDEV || (family == NFPROTO_INET && number == NF_INET_INGRESS))
		return hooks_a_port(hook);
	return (family == NFPROTO_INET || family == NFPROTO_IPV4 || family == NFPROTO_IPV6) &&
	       number != NF_INET_LOCAL_IN && number != NF_INET_LOCAL_OUT;
}

/* An empty chain that accepts, as in Debian's nftables.conf, does nothing. */
static void read_chain(struct nlmsghdr *chain, void *unused)
{
	const struct nfgenmsg *header = nlmsg_data(chain);
	struct nlattr *found[NFTA_CHAIN_MAX + 1];

	if (nlmsg_parse(chain, sizeof(*header), found, NFTA_CHAIN_MAX, NULL) ||
	    !found[NFTA_CHAIN_TABLE] || !found[NFTA_CHAIN_NAME] || !found[NFTA_CHAIN_HOOK] ||
	    !nla_strcmp(found[NFTA_CHAIN_TABLE], NFTABLES_GUARD) ||
	    (!nft_number(found[NFTA_CHAIN_USE]) &&
	     nft_number(found[NFTA_CHAIN_POLICY]) == NF_ACCEPT) ||
	    !sees_forwarded_packets(header->nfgen_family, found[NFTA_CHAIN_HOOK]))
		return;
	problem_raise(&nftables, PASSES_BY "the firewall's chain %s, in table %s" REMEDY,
		      nla_get_string(found[NFTA_CHAIN_NAME]),
		      nla_get_string(found[NFTA_CHAIN_TABLE]));
}

static void read_legacy(const struct legacy_tables *tables)
{
	char names[64] = "";

	if (tables->fd < 0 && !access(tables->path, F_OK))
		problem_raise(&iptables,
			      PASSES_BY "any rules of %s, which was loaded after the shim" REMEDY,
			      tables->command);
	else if (tables->fd >= 0 && pread(tables->fd, names, sizeof(names) - 1, 0) > 0)
		problem_raise(&iptables, PASSES_BY "the firewall's table %.*s, of %s" REMEDY,
			      (int)strcspn(names, "\n"), names, tables->command);
}

/* Whether it is one of the rules that Linux starts with, at whatever priority. */
static bool is_standard(const struct fib_rule_hdr *header, struct nlattr **found)
{
	uint32_t table = found[FRA_TABLE] ? nla_get_u32(found[FRA_TABLE]) : header->table;

	for (int type = 1; type <= FRA_MAX; type++)
		if (found[type] && type != FRA_TABLE && type != FRA_PRIORITY &&
		    type != FRA_PROTOCOL && type != FRA_SUPPRESS_PREFIXLEN)
			return false;
	return header->action == FR_ACT_TO_TBL && !header->tos &&
	       !(header->flags & FIB_RULE_INVERT) && table >= RT_TABLE_DEFAULT &&
	       table <= RT_TABLE_LOCAL;
}

static bool may_match_forwarded(const struct fib_rule_hdr *header, struct nlattr **found)
{
	if (header->flags & FIB_RULE_INVERT)
		return true;
	return !found[FRA_OIFNAME] && (!found[FRA_IIFNAME] || is_served(found[FRA_IIFNAME]));
}

static void read_ip_rule(struct nlmsghdr *rule, void *unused)
{
	const struct fib_rule_hdr *header = nlmsg_data(rule);
	struct nlattr *found[FRA_MAX + 1];

	if ((header->family != AF_INET && header->family != AF_INET6) ||
	    nlmsg_parse(rule, sizeof(*header), found, FRA_MAX, NULL) || found[FRA_L3MDEV] ||
	    (found[FRA_PROTOCOL] && nla_get_u8(found[FRA_PROTOCOL]) == RTPROT_WEFT) ||
	    is_standard(header, found) || !may_match_forwarded(header, found))
		return;
	problem_raise(&ip_rules, PASSES_BY "the IPv%d ip rule of priority %u" REMEDY,
		      header->family == AF_INET ? WEFT_IPV4 : WEFT_IPV6,
		      netlink_u32(rule, sizeof(*header), FRA_PRIORITY));
}

/* A policy with an interface id applies only to what is routed to that interface. */
static void read_ipsec_policy(struct nlmsghdr *policy, void *unused)
{
	struct xfrm_userpolicy_info info;

	memcpy(&info, nlmsg_data(policy), sizeof(info));
	if ((info.dir == XFRM_POLICY_OUT || info.dir == XFRM_POLICY_FWD) &&
	    !netlink_u32(policy, sizeof(info), XFRMA_IF_ID) &&
	    (info.action == XFRM_POLICY_BLOCK || nlmsg_find_attr(policy, sizeof(info), XFRMA_TMPL)))
		problem_raise(&ipsec, PASSES_BY "the IPsec policy of index %u, in clear" REMEDY,
			      info.index);
}

static void read_rp_filter(uint32_t ifindex)
{
	const struct link *link = links_find(ifindex);

	if (link && (emu_port_sysctl(WEFT_IPV4, link->name, "rp_filter") ||
		     emu_port_sysctl(WEFT_IPV4, "all", "rp_filter")))
		problem_raise(&rp_filter, PASSES_BY "rp_filter, on %s" REMEDY, link->name);
}

static void read_egress_hook(uint32_t ifindex)
{
	const struct link *link = links_find(ifindex);

	if (link && !emu_sees_egress(ifindex))
		problem_raise(&no_egress,
			      "the switch's own tunnels and probes get no class on %s: "
			      "the emulator needs a clsact qdisc there",
			      link->name);
}

static void look(void)
{
	struct problem *kinds[] = {
		&nftables, &iptables, &ip_rules, &ipsec, &rp_filter, &no_egress
	};
	struct nfgenmsg chains = { .nfgen_family = NFPROTO_UNSPEC };
	struct fib_rule_hdr rules = { .family = AF_UNSPEC };
	struct xfrm_userpolicy_id policies = { 0 };

	for (size_t i = 0; i < sizeof(kinds) / sizeof(struct problem *); i++)
		problem_clear(kinds[i]);
	dump(NETLINK_NETFILTER, NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETCHAIN, &chains,
	     sizeof(chains), read_chain);
	for (const struct legacy_tables *tables = legacy; tables < LEGACY_END; tables++)
		read_legacy(tables);
	dump(NETLINK_ROUTE, RTM_GETRULE, &rules, sizeof(rules), read_ip_rule);
	dump(NETLINK_XFRM, XFRM_MSG_GETPOLICY, &policies, 0, read_ipsec_policy);
	emu_ports_each(read_rp_filter);
	if (emu.rule_banks[emu.state->rule_bank].count && !emu_predecessor_exists())
		emu_ports_each(read_egress_hook);
}

const char *emu_problem(size_t index)
{
	if (!index)
		look();
	return problem_at(index);
}

void emu_skipped_open(void)
{
	for (struct legacy_tables *tables = legacy; tables < LEGACY_END; tables++)
		tables->fd = open(tables->path, O_RDONLY | O_CLOEXEC);
}

void emu_skipped_close(void)
{
	for (struct legacy_tables *tables = legacy; tables < LEGACY_END; tables++) {
		if (tables->fd >= 0)
			close(tables->fd);
		tables->fd = -1;
	}
}
