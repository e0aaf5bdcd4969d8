// SPDX-License-Identifier: GPL-2.0-or-later
/* Our one nftables table. It exists only while some packet needs a mark. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <nftables/libnftables.h>

#include "asic-shim/kernel/kernel.h"
#include "asic-shim/shadow/text.h"
#include "asic-shim/system.h"

/* What the table should hold, or NULL if there should be none. */
static char *ruleset;
static struct trouble refused;

static struct {
	uint32_t id;
	uint64_t packets;
} counters[2 * WEFT_MAX_RULES];
static size_t counter_count;

/* One transaction. Returns its output, or its errors, for the caller to free. */
static char *run(const char *commands, bool *done)
{
	/* libnftables ends the process if it cannot have this socket. */
	int probe = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
	struct nft_ctx *context;
	char *output;

	*done = false;
	if (probe < 0)
		return text_format("this kernel has no nftables");
	close(probe);

	context = must_have(nft_ctx_new(NFT_CTX_DEFAULT));
	nft_ctx_buffer_output(context);
	nft_ctx_buffer_error(context);
	*done = !nft_run_cmd_from_buffer(context, commands);
	output = text_format("%s", *done ? nft_ctx_get_output_buffer(context)
					 : nft_ctx_get_error_buffer(context));
	nft_ctx_free(context);
	return output;
}

void kernel_nft_purge(void)
{
	bool done;

	free(run("delete table " KERNEL_NFT_TABLE, &done));
}

static void read_counters(void)
{
	static const char name[] = "counter rule", packets[] = "packets ";
	bool done;
	char *listing = run("list counters table " KERNEL_NFT_TABLE, &done), *at = listing;

	counter_count = 0;
	while (done && counter_count < sizeof(counters) / sizeof(*counters) &&
	       (at = strstr(at, name))) {
		counters[counter_count].id = strtoul(at + strlen(name), &at, 10);
		at = strstr(at, packets);
		if (!at)
			break;
		counters[counter_count++].packets = strtoull(at + strlen(packets), &at, 10);
	}
	free(listing);
}

static bool has_rule(uint32_t id)
{
	for (size_t i = 0; i < shadow.rule_count; i++)
		if (shadow.rules[i].id == id)
			return true;
	return false;
}

static void install(void)
{
	struct text commands;
	char *output;
	bool done;

	read_counters();
	fputs(ruleset, text_open(&commands));
	for (size_t i = 0; i < counter_count; i++)
		if (!has_rule(counters[i].id))
			fprintf(commands.file, "delete counter " KERNEL_NFT_TABLE " rule%u\n",
				counters[i].id);
	output = run(text_close(&commands), &done);
	trouble_clear(&refused);
	if (!done)
		trouble_raise(&refused, "nftables refuses the rules: %.*s",
			      (int)strcspn(output, "\n"), output);
	free(output);
	free(commands.data);
}

void kernel_nft_write(bool wanted)
{
	char *old = ruleset;

	ruleset = wanted ? kernel_ruleset() : NULL;
	if (ruleset && !(old && !strcmp(old, ruleset))) {
		install();
	} else if (!ruleset && old) {
		kernel_nft_purge();
		trouble_clear(&refused);
	}
	free(old);
}

/* A firewall that reloads may flush everyone's rules. */
void kernel_nft_audit(void)
{
	char *listing;
	bool done;

	if (!ruleset)
		return;
	listing = run("list chain " KERNEL_NFT_TABLE " ports", &done);
	if (refused.standing || !done || !strstr(listing, "meta mark"))
		install();
	free(listing);
}

/* The shim asks for all of them in turn. */
uint64_t kernel_rule_packets(size_t position)
{
	if (ruleset && !position)
		read_counters();
	for (size_t i = 0; ruleset && i < counter_count; i++)
		if (counters[i].id == shadow.rules[position].id)
			return counters[i].packets;
	return 0;
}
