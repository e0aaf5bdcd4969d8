// SPDX-License-Identifier: GPL-2.0-or-later
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/backend/kernel/kernel.h"
#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/loader.h"
#include "core/buckets.h"
#include "daemon/system.h"

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours " differs")

SAME(BACKEND_NO_MEMBER, WEFT_NO_MEMBER);
SAME(BACKEND_MAX_BUCKETS, WEFT_MAX_BUCKETS);
SAME(BACKEND_ACTION_KERNEL, WEFT__ACTION__ACTION_KERNEL);
SAME(BACKEND_ACTION_PATH_SET, WEFT__ACTION__ACTION_PATH_SET);
SAME(BACKEND_ACTION_CONNECTED, WEFT__ACTION__ACTION_CONNECTED);
SAME(BACKEND_ACTION_DROP, WEFT__ACTION__ACTION_DROP);

static const struct backend *const built_in[] = { &emu_backend, &kernel_backend, &sonic_backend };

static bool load(const char *name, struct backend *calls)
{
	const struct backend_module *module;
	char path[PATH_MAX];
	void *handle;

	snprintf(path, sizeof(path), strchr(name, '/') ? "%s" : BACKEND_DIR "/%s.so", name);
	if (!strchr(name, '/') && access(path, F_OK)) {
		log_line("unknown back end \"%s\"; known: emu kernel sonic, and the modules in %s",
			 name, BACKEND_DIR);
		return false;
	}
	handle = dlopen(path, RTLD_NOW);
	module = handle ? dlsym(handle, "weft_backend_module") : NULL;
	if (!module) {
		log_line("cannot load the back end: %s", dlerror());
	} else if (module->version != BACKEND_VERSION) {
		log_line("%s is for version %u of <weft/backend.h>, and this shim has version %d",
			 path, module->version, BACKEND_VERSION);
	} else if (module->size > sizeof(*calls)) {
		log_line("%s has calls that only a later shim makes", path);
	} else {
		memcpy(calls, module->calls, module->size);
		return true;
	}
	return false;
}

static const char *missing_call(const struct backend *calls)
{
#define NEEDS(call, when)                     \
	{                                     \
#call, (when) && !calls->call \
	}
	bool redirects = calls->abilities && calls->abilities->redirects;
	const struct {
		const char *name;
		bool missing;
	} needs[] = {
		NEEDS(name, true),
		NEEDS(open, true),
		NEEDS(close, true),
		NEEDS(set_bypass, true),
		NEEDS(port_set, true),
		NEEDS(port_remove, true),
		NEEDS(rules_set, true),
		NEEDS(route_set, true),
		NEEDS(route_remove, true),
		NEEDS(group_create, true),
		NEEDS(group_write, true),
		NEEDS(group_read, true),
		NEEDS(group_destroy, true),
		NEEDS(port_latency, calls->set_timing),
		NEEDS(captures_take, calls->set_timing),
		NEEDS(redirect_set, redirects || calls->flows),
		NEEDS(abilities, calls->redirect_set),
		{ "samples_per_s",
		  calls->samples_take && !(calls->abilities && calls->abilities->samples_per_s) },
		NEEDS(redirect_remove, calls->redirect_set),
		NEEDS(watch_flows, calls->redirect_set),
		NEEDS(samples_take, calls->redirect_set && !calls->flows),
	};

	for (size_t i = 0; i < sizeof(needs) / sizeof(*needs); i++)
		if (needs[i].missing)
			return needs[i].name;
	return NULL;
}

/* These stand in for the calls that a back end may leave out, and that the shim always makes. */
static void renew_lease(uint64_t until_ns)
{
}

static void set_hash_seed(uint32_t seed)
{
}

static struct backend_port_counters port_counters(uint32_t ifindex)
{
	return (struct backend_port_counters){ 0 };
}

static int neighbor_set(const struct weft_nexthop *neighbor, const uint8_t mac[ETH_ALEN])
{
	return 0;
}

static void neighbor_remove(const struct weft_nexthop *neighbor)
{
}

static bool neighbor_take_hit(const struct weft_nexthop *neighbor)
{
	return false;
}

static uint64_t rule_packets(size_t position)
{
	return 0;
}

static struct backend_counter member_counter(struct backend_group *group, size_t member)
{
	return (struct backend_counter){ 0 };
}

static size_t punt_counters(struct backend_punt punts[BACKEND_MAX_PUNT_REASONS])
{
	return 0;
}

static void do_nothing(void)
{
}

static const char *problem(size_t index)
{
	return NULL;
}

static bool hold_predecessor(uint64_t until_ns)
{
	return false;
}

static void fill_defaults(struct backend *calls)
{
	static const struct backend_abilities none;

	calls->abilities = calls->abilities ?: &none;
	calls->renew_lease = calls->renew_lease ?: renew_lease;
	calls->set_hash_seed = calls->set_hash_seed ?: set_hash_seed;
	calls->port_counters = calls->port_counters ?: port_counters;
	calls->neighbor_set = calls->neighbor_set ?: neighbor_set;
	calls->neighbor_remove = calls->neighbor_remove ?: neighbor_remove;
	calls->neighbor_take_hit = calls->neighbor_take_hit ?: neighbor_take_hit;
	calls->rule_packets = calls->rule_packets ?: rule_packets;
	calls->member_counter = calls->member_counter ?: member_counter;
	calls->punt_counters = calls->punt_counters ?: punt_counters;
	calls->commit = calls->commit ?: do_nothing;
	calls->maintain = calls->maintain ?: do_nothing;
	calls->hold_predecessor = calls->hold_predecessor ?: hold_predecessor;
	calls->take_over = calls->take_over ?: do_nothing;
	calls->problem = calls->problem ?: problem;
}

const struct backend *loader_find(const char *name)
{
	static struct backend calls;

	calls = (struct backend){ 0 };
	for (size_t i = 0; i < sizeof(built_in) / sizeof(*built_in); i++)
		if (!strcmp(built_in[i]->name, name))
			calls = *built_in[i];
	if (calls.open == kernel_backend.open)
		kernel_fit_to_chip(&calls);
	if (!calls.name && !load(name, &calls))
		return NULL;
	if (missing_call(&calls)) {
		log_line("the back end %s lacks \"%s\"", name, missing_call(&calls));
		return NULL;
	}
	fill_defaults(&calls);
	return &calls;
}
