// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include <linux/filter.h>
#include <linux/rtnetlink.h>

#include "zebra/zebra_ns.h"

#include "zebra-dplane/kernel_news.h"

#define OUR_INSTRUCTIONS 6
#define MAX_ZEBRA_INSTRUCTIONS 64

/* A socket has one filter. Its jumps are relative, so zebra's own can follow ours as it is. */
void weft_kernel_news_drop_shim_routes(void)
{
	struct sock_filter code[OUR_INSTRUCTIONS + MAX_ZEBRA_INSTRUCTIONS] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(struct nlmsghdr, nlmsg_type)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htons(RTM_NEWROUTE), 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htons(RTM_DELROUTE), 0, 3),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS,
			 NLMSG_HDRLEN + offsetof(struct rtmsg, rtm_protocol)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, RTPROT_REDIRECT, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	int fd = zebra_ns_lookup(NS_DEFAULT)->netlink.sock;
	socklen_t count = MAX_ZEBRA_INSTRUCTIONS;
	int failed = getsockopt(fd, SOL_SOCKET, SO_GET_FILTER, code + OUR_INSTRUCTIONS, &count);
	struct sock_fprog filter = { OUR_INSTRUCTIONS + count, code };

	if (failed || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)))
		zlog_warn("weft: cannot filter the shim's routes out of the kernel's news: %m");
}
