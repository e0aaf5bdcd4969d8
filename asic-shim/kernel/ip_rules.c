// SPDX-License-Identifier: GPL-2.0-or-later
/* The ip rules that take a mark to its table. */
#include <errno.h>
#include <linux/fib_rules.h>
#include <netlink/attr.h>

#include "asic-shim/kernel/kernel.h"

/* Before the kernel's rule for VRFs, at 1000. */
#define CLASS_PRIORITY 900
#define TABLE_PRIORITY 901

static int send_rule(int command, int flags, int family, const struct kernel_view *view)
{
	struct fib_rule_hdr header = { .family = family, .action = FR_ACT_TO_TBL };
	struct nl_msg *message = kernel_message(command, flags, &header, sizeof(header));
	bool has_class = kernel_view_has_class(view);
	int error;

	nla_put_u32(message, FRA_PRIORITY, has_class ? CLASS_PRIORITY : TABLE_PRIORITY);
	nla_put_u32(message, FRA_FWMARK, view->mark);
	nla_put_u32(message, FRA_FWMASK, has_class ? KERNEL_MARK_MASK : KERNEL_TABLE_MASK);
	nla_put_u32(message, FRA_TABLE, kernel_view_table(view));
	nla_put_u8(message, FRA_PROTOCOL, KERNEL_PROTOCOL);
	error = kernel_tell(message);
	return error == -EEXIST || error == -EAFNOSUPPORT ? 0 : error;
}

int kernel_ip_rule_add(const struct kernel_view *view)
{
	return send_rule(RTM_NEWRULE, NLM_F_CREATE | NLM_F_EXCL, AF_INET, view)
		       ?: send_rule(RTM_NEWRULE, NLM_F_CREATE | NLM_F_EXCL, AF_INET6, view);
}

void kernel_ip_rule_delete(const struct kernel_view *view)
{
	send_rule(RTM_DELRULE, 0, AF_INET, view);
	send_rule(RTM_DELRULE, 0, AF_INET6, view);
}

static struct nl_msg *describe_if_ours(struct nlmsghdr *object)
{
	struct nlattr *protocol =
		nlmsg_find_attr(object, sizeof(struct fib_rule_hdr), FRA_PROTOCOL);
	uint32_t priority = kernel_u32(object, sizeof(struct fib_rule_hdr), FRA_PRIORITY);

	if (!protocol || nla_get_u8(protocol) != KERNEL_PROTOCOL ||
	    (priority != CLASS_PRIORITY && priority != TABLE_PRIORITY))
		return NULL;
	return kernel_message(RTM_DELRULE, 0, nlmsg_data(object), nlmsg_datalen(object));
}

void kernel_ip_rules_purge(void)
{
	struct fib_rule_hdr header = { .family = AF_UNSPEC };

	kernel_purge(kernel_message(RTM_GETRULE, NLM_F_DUMP, &header, sizeof(header)),
		     describe_if_ours);
}
