// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel back end. A group is a resilient nexthop group. Class 0 has its routes beside zebra's,
 * at a better metric, so that a switchdev driver can offload them. Each other class has a table of
 * its own: nftables marks the packet, and an ip rule takes the mark there. A redirect changes that
 * mark for one whose table has a single next hop.
 */
#ifndef WEFT_SHIM_BACKEND_KERNEL_KERNEL_H
#define WEFT_SHIM_BACKEND_KERNEL_KERNEL_H

#include <stdio.h>
#include "asic-shim/backend/problems.h"
#include "asic-shim/backend/shadow/shadow.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/netlink.h"
#include "asic-shim/linux/nftables.h"

/* On our ip rules. zebra's audit may delete one with its protocol that it does not know. */
#define KERNEL_RULE_PROTOCOL 88
/* zebra takes no notice of ids that have bits 28 and 29, and gives out none this high. */
#define KERNEL_GROUP_IDS 0x37000000U
#define KERNEL_NEXTHOP_IDS 0x38000000U

#define KERNEL_FIRST_TABLE 2100000000U
#define KERNEL_LAST_TABLE (KERNEL_FIRST_TABLE + UINT16_MAX)

/* marks.c */
#define KERNEL_MAX_SLOTS 256

extern struct kernel_marks {
	uint32_t allowed;		 /* the bits that we may use */
	uint32_t policy;		 /* the one of them that is set in a policy route's mark */
	uint32_t table_bits, class_bits; /* the rest */
	uint32_t used;			 /* those that any mark has needed so far */
} kernel_marks;

/* Takes the back end's options, and logs what is wrong with them. */
int kernel_marks_configure(const char *const *options);
/* How many numbers these bits hold. */
uint32_t kernel_mark_room(uint32_t bits);
/* The number, written in these bits. */
uint32_t kernel_mark_of(uint32_t number, uint32_t bits);
uint32_t kernel_mark_number(uint32_t mark, uint32_t bits);
/* It must come before any packet is given that mark. */
void kernel_mark_use(uint32_t mark);
/* An nftables statement, that sets the bits of the mask that are in use. */
void kernel_put_mark(FILE *out, uint32_t mask, uint32_t mark);

/* One table, as one class sees it. Without a class it is the table itself, as a rule chose it. */
struct kernel_view {
	uint32_t mark;
	struct shadow_choice choice;
	uint32_t priority; /* of its ip rule */
	bool wanted;
};

static inline bool kernel_view_has_class(const struct kernel_view *view)
{
	return view->mark & kernel_marks.class_bits;
}

static inline uint32_t kernel_table_of_mark(uint32_t mark)
{
	return KERNEL_FIRST_TABLE + kernel_mark_number(mark, kernel_marks.allowed);
}

/* 0 unless it is one of our tables. */
static inline uint32_t kernel_mark_of_table(uint32_t table)
{
	return table < KERNEL_FIRST_TABLE || table > KERNEL_LAST_TABLE
		       ? 0
		       : kernel_mark_of(table - KERNEL_FIRST_TABLE, kernel_marks.allowed);
}

static inline uint32_t kernel_view_table(const struct kernel_view *view)
{
	return kernel_view_has_class(view) ? kernel_table_of_mark(view->mark) : view->choice.table;
}

extern const struct backend kernel_backend;

/* mlxsw.c. It is all zero if Linux itself forwards. */
struct kernel_chip {
	bool forwards;
	uint64_t min_idle_ns; /* under a shorter timer, its driver moves busy buckets too */
};

extern struct kernel_chip kernel_chip;

/* Changes the calls, if this is a Spectrum switch. */
void kernel_fit_to_chip(struct backend *calls);

/* nexthops.c */
struct kernel_nexthop {
	struct weft_nexthop address;
	uint32_t private_id; /* the same as id if one path set has it to itself, or else 0 */
	uint32_t id;
	size_t references;
	bool installed; /* as far as we know: the kernel drops it with its port's carrier */
	uint32_t creations;
	size_t lone_groups; /* in the kernel, that have no other member */
};

struct kernel_nexthop *kernel_nexthop_hold(const struct weft_nexthop *address);
/* The same, but for a path set that must not share its nexthops. */
struct kernel_nexthop *kernel_nexthop_hold_private(const struct weft_nexthop *address,
						   uint32_t path_set);
void kernel_nexthop_release(struct kernel_nexthop *nexthop);
int kernel_nexthop_install(struct kernel_nexthop *nexthop, const struct weft_nexthop *address);
void kernel_nexthop_delete(uint32_t id);
struct nl_msg *kernel_nexthop_message(int type, int flags, uint32_t id);
/* Holds the last shim's under their ids, until the sweep. That deletes all that we do not use. */
void kernel_nexthops_adopt(void);
void kernel_nexthops_sweep(void);
void kernel_nexthops_purge(void);
/* Adds the ports that lead to a gateway to an index of ifindexes. It borrows them. */
void kernel_gateway_ports(struct index *ifindexes);

/* resilient.c */
struct kernel_member {
	struct kernel_nexthop *nexthop;
	uint64_t earlier_packets; /* the kernel counts from zero after each write */
	uint64_t packets;
	bool written; /* with buckets, the last time */
};

struct kernel_group {
	uint32_t id;
	uint32_t creations; /* each one after the first follows the loss of its routes */
	bool installed;
	bool adopted;	    /* from the last shim, and not yet compared with what we want */
	bool direct;	    /* it is not in the kernel: its routes name its one member */
	bool only_in_linux; /* no chip had it when it was last inspected */
	uint64_t counted_ns;
	struct kernel_member members[];
};

static inline uint32_t kernel_group_id(const struct backend_group *group)
{
	return ((const struct kernel_group *)group->user)->id;
}

int kernel_resilient_create(const struct backend_group *group);
/* -ENOENT if the kernel has dropped it, and its routes with it. */
int kernel_resilient_replace(const struct backend_group *group);
/* Reads the counters, and returns whether the kernel has the members and weights that it should. */
bool kernel_resilient_inspect(const struct backend_group *group);
void kernel_group_read(struct backend_group *group, struct backend_bucket *buckets);
/* Fills in the buckets from the kernel's group of that id. False if it has none. */
bool kernel_resilient_read(const struct backend_group *group, uint32_t id,
			   struct backend_bucket *buckets);

/* groups.c */
struct backend_group *kernel_group_create(uint32_t path_set, uint32_t class_id,
					  const struct weft_nexthop *members, size_t count,
					  size_t *size);
bool kernel_group_adopt(struct backend_group *group, uint32_t path_set,
			struct backend_bucket *buckets);
bool kernel_group_exists(uint32_t id);
void kernel_groups_write(void);
/* Comes after the routes, which must first have left these groups. */
void kernel_groups_retire(void);
void kernel_groups_audit(void);
struct backend_counter kernel_member_counter(struct backend_group *group, size_t member);

/* ipv6_walks.c */
/* Whether a change of the group must wait: for the kernel to rest, or for those ahead of it. */
bool kernel_walk_must_wait(const struct backend_group *group, bool is_next);
/* Takes the processor time that a change of the group took. */
void kernel_walk_charge(const struct backend_group *group, uint64_t cpu_ns);

/* hash.c */
/* Has the kernel's hash cover ports, unless it does already or we have no group. */
void kernel_hash_ports(void);
/* Whether the kernel can say which member a flow would take. */
bool kernel_hash_is_foreseeable(uint32_t family);

/* routes.c */
/* The one protocol whose routes zebra ignores. It would prefer any other's to BGP's. */
#define KERNEL_ROUTE_PROTOCOL RTPROT_REDIRECT

/* The shadow's route for which we wrote the one that the kernel describes, or NULL. */
struct shadow_route *kernel_route_of(struct nlmsghdr *object);
void kernel_routes_write(void);
void kernel_routes_retry(void);
void kernel_routes_fill(const struct kernel_view *view);
void kernel_routes_empty(const struct kernel_view *view);
/* Deletes the last shim's that we have not written again. */
void kernel_routes_sweep(void);
void kernel_routes_purge(void);
/* It goes when the nexthop does. */
int kernel_default_route_add(uint32_t table, uint32_t family, uint32_t nexthop_id);
void kernel_default_route_delete(uint32_t table, uint32_t family);
/* Asks the kernel where a packet with this mark would go. */
int kernel_route_get(const struct weft_flow *flow, uint32_t mark, struct weft_nexthop *nexthop);

/* route_watch.c */
void kernel_route_watch_open(void);
void kernel_route_watch_close(void);
/* Has the next commit write again the routes that have gone from the kernel. */
void kernel_route_watch_read(void);

/* views.c */
extern struct index kernel_views;
/* These are 0 if there is no need for one, or no room. */
uint32_t kernel_table_mark(uint32_t table, bool chosen_by_rule);
uint32_t kernel_class_mark(uint32_t class_id);
uint32_t kernel_port_mark(const struct shadow_port *port);
/* Does nothing, and returns false, unless the shadow's changes call for it. */
bool kernel_views_update(void);

/* ip_rules.c */
enum kernel_priority {
	/* The kernel's rule for VRFs has 1000. */
	KERNEL_PRIORITY_VRF_CLASS = 998,
	KERNEL_PRIORITY_VRF,
	/* zebra's rules for tenants begin at 1999. */
	KERNEL_PRIORITY_TENANT_CLASS = 1997,
	KERNEL_PRIORITY_TENANT,
	/* The main table has 32766. A rule that is added with no priority gets 32765 or less. */
	KERNEL_PRIORITY_MAIN = 32765,
};

struct kernel_ip_rule {
	uint32_t priority;
	uint32_t mark;	/* 0 stands for any but 0 */
	uint32_t table; /* 0 drops the packet */
	uint32_t step;	/* its place among the rules of its mark, which are added in order */
	/* If it is named, lookups from this port skip the rest of our rules. There is no table. */
	char exempt_port[LINK_NAME_SIZE];
};

/* For a rule that leads to the table itself, or else to a part of it such as a class's. */
uint32_t kernel_priority_of(uint32_t table, bool chosen_by_rule, bool is_whole_table);
/* One that the kernel refuses is tried again by each audit, until it is deleted. */
int kernel_ip_rule_add(struct kernel_ip_rule rule);
void kernel_ip_rule_delete(struct kernel_ip_rule rule);
/* Has all of our rules in the kernel look at the bits that are now in use. */
void kernel_ip_rules_widen(void);
void kernel_ip_rules_audit(void);
void kernel_ip_rules_purge(void);

/* policy_routes.c */
#define KERNEL_MAX_POLICY_ROUTES 1024

/* Where a packet goes while the next hop is down. With neither table, it is routed as if unmarked.
 */
struct kernel_fallback {
	uint32_t class_table, tenant_table;
	uint32_t drops;
	uint32_t priority; /* of its ip rules */
};

/* A mark that sends packets to one next hop. */
struct kernel_policy_route {
	struct kernel_policy_key {
		struct weft_nexthop nexthop;
		struct kernel_fallback fallback;
	} key;
	uint32_t mark;
	size_t references;
	struct kernel_nexthop *nexthop;
	char port_name[LINK_NAME_SIZE]; /* of the next hop, as its ip rule has it */
	bool installed;			/* when we last looked */
};

int kernel_compare_policy_keys(const void *left, const void *right);
/* NULL if no mark is free, or if the kernel refuses the fallback. */
struct kernel_policy_route *kernel_policy_route_hold(const struct kernel_policy_key *key);
/* It lasts until the next audit, as packets may still bear its mark. */
void kernel_policy_route_release(struct kernel_policy_route *route);
bool kernel_policy_route_exists(uint32_t mark);
/* Frees the marks that were the last shim's. */
void kernel_policy_routes_sweep(void);
void kernel_policy_routes_audit(void);

/* redirects.c */
#define KERNEL_MAX_REDIRECTS 1024
int kernel_redirect_set(const struct backend_redirect *redirect);
void kernel_redirect_remove(uint64_t id);
void kernel_redirects_read(void (*take)(const struct backend_redirect_counter *counter));
void kernel_redirects_write(bool marks_changed);
void kernel_redirects_audit(void);
/* Whether the ruleset must look flows up, and its commands to do so at the end of a chain. */
bool kernel_redirects_wanted(void);
void kernel_redirects_put(FILE *out, const char *chain);
/* The commands that fill the maps. */
void kernel_redirects_put_elements(FILE *out);
/* The marks that they set, each with a comma after it. */
void kernel_redirects_put_marks(FILE *out);
/* The next hop of the redirect that is in force for such a packet, or NULL. */
const struct weft_nexthop *kernel_redirect_find(const struct weft_flow *flow,
						struct shadow_choice choice);

/* frames.c: what IP packets of that many bytes come to, as the frames that leave a port. */
uint64_t kernel_frame_bytes(uint32_t ifindex, uint32_t family, uint32_t protocol,
			    struct backend_counter packets);

/* ruleset.c: the table that classifies and redirects. */
#define KERNEL_NFT_TABLE "inet " NFTABLES_CLASSES
int kernel_source_filters_set(const struct backend_source_filter *filters, size_t count);
/* Returns whether the table is there. */
bool kernel_ruleset_write(void);
/* Puts it, with its redirects, in place of the last shim's. Until then, writes are left out. */
void kernel_ruleset_take_over(void);
void kernel_ruleset_audit(void);
uint64_t kernel_rule_packets(size_t position);

/* samples.c */
#define KERNEL_SAMPLES_PER_S 2000
/* It comes before the shim gives up being root. */
void kernel_samples_open(void);
void kernel_samples_close(void);
int kernel_watch_flows(bool enabled);
void kernel_samples_take(void (*take)(const struct backend_sample *sample));
void kernel_samples_audit(void);

/* What a source is asked to sample: one packet in `rate`, of those that leave by these ports. */
struct kernel_sampling {
	uint32_t rate;
	struct index ifindexes;
};

struct kernel_sample {
	uint32_t in_ifindex, out_ifindex;
	uint32_t rate;
	const uint8_t *packet; /* from the IP header on */
	size_t size;
};

struct kernel_sample_source {
	int (*open)(void);
	void (*close)(void);
	/* With repair, it also puts back what someone else has removed. */
	int (*configure)(const struct kernel_sampling *sampling, bool repair);
	/* Returns how many more were drawn, but lost. */
	uint64_t (*read)(void (*take)(const struct kernel_sample *sample));
};

/* nflog.c and psample.c */
extern const struct kernel_sample_source kernel_nflog, kernel_psample;
void kernel_psample_purge(void);
/* Unhooks the rule that draws the samples, so that packets pay nothing for it. */
void kernel_nflog_pause(bool paused);

/* windows.c */
#define KERNEL_WINDOW_SHARE 0.25
/* Starts to pause NFLOG, and calls opened after each pause. NULL stops that, and leaves it on. */
void kernel_windows_set(void (*opened)(void));
bool kernel_window_is_open(void);
/* How long it has been open since the last call. */
uint64_t kernel_windows_take_open_ns(void);

/* probes.c */
void kernel_set_probes(const struct backend_probe_port *wanted, size_t count,
		       uint16_t reflector_port);
/* changed says that the shadow has. The rules may follow later, if they are slow to work out. */
void kernel_probes_write(bool changed);
void kernel_probes_audit(void);

/* latency.c */
void kernel_port_loads(struct backend_port_load *loads, size_t count);
struct backend_port_latency kernel_port_latency(uint32_t ifindex);

/* tap.c */
void kernel_tap_open(void);
void kernel_tap_close(void);
int kernel_set_timing(bool enabled, uint64_t capture_ns);
uint64_t kernel_captures_take(void (*take)(const struct backend_capture *capture));

#endif
