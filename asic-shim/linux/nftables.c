// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <nftables/libnftables.h>

#include "asic-shim/linux/netlink.h"
#include "asic-shim/linux/nftables.h"
#include "daemon/system.h"
#include "daemon/text.h"

/* It is kept, because closing its socket after a change waits for the kernel to free the old. */
static struct nft_ctx *context;

static bool open_context(void)
{
	/* libnftables ends the process if it cannot have this socket. */
	int probe = netlink_socket(NETLINK_NETFILTER);

	if (probe < 0)
		return false;
	close(probe);
	context = must_have(nft_ctx_new(NFT_CTX_DEFAULT));
	nft_ctx_buffer_output(context);
	nft_ctx_buffer_error(context);
	return true;
}

/* One transaction. Returns NULL, or its errors, which last until the next. */
static const char *run(const char *commands)
{
	if (!context && !open_context())
		return "this kernel has no nftables";
	return nft_run_cmd_from_buffer(context, commands) ? nft_ctx_get_error_buffer(context)
							  : NULL;
}

void nftables_try(const char *format, ...)
{
	struct text commands;
	va_list arguments;

	va_start(arguments, format);
	vfprintf(text_open(&commands), format, arguments);
	va_end(arguments);
	run(text_close(&commands));
	free(commands.data);
}

/* Adding it first keeps the transaction from failing, which the kernel is slow to undo. */
void nftables_delete_table(const char *name)
{
	nftables_try("add table inet %s\ndelete table inet %s", name, name);
}

void nftables_close(void)
{
	if (context)
		nft_ctx_free(context);
	context = NULL;
	nftables_netlink_close();
}

/* A flush takes the rules, and leaves the counters and the elements of named sets. */
static bool install(struct nftables_table *table, const char *clear, const char *elements)
{
	char *commands =
		text_format("add table inet %s\n%s table inet %s\nadd table inet %s\n%s%s",
			    table->name, clear, table->name, table->name, table->ruleset, elements);
	const char *errors = run(commands);

	problem_clear(&table->refused);
	if (errors)
		problem_raise(&table->refused, "nftables refuses %s: %.*s", table->purpose,
			      (int)strcspn(errors, "\n"), errors);
	table->rule_count = nftables_count_rules(table->name);
	free(commands);
	return !errors;
}

bool nftables_write(struct nftables_table *table, char *ruleset)
{
	char *old = table->ruleset;
	bool changed = old && ruleset ? strcmp(old, ruleset) != 0 : old != ruleset;

	table->ruleset = ruleset;
	free(old);
	if (changed && ruleset) {
		install(table, "flush", "");
	} else if (changed) {
		nftables_delete_table(table->name);
		problem_clear(&table->refused);
	}
	return changed;
}

void nftables_replace(struct nftables_table *table, char *ruleset, const char *elements)
{
	free(table->ruleset);
	table->ruleset = ruleset;
	if (!ruleset || !install(table, "delete", elements))
		nftables_delete_table(table->name);
}

/* A firewall that reloads may flush everyone's rules. */
void nftables_audit(struct nftables_table *table)
{
	if (table->ruleset && (table->refused.standing || !table->rule_count ||
			       nftables_count_rules(table->name) != table->rule_count))
		install(table, "flush", "");
}

bool nftables_guard_has_lease(void)
{
	return nftables_count_elements(NFTABLES_GUARD, "lease");
}

void nftables_guard_purge(void)
{
	if (nftables_count_rules(NFTABLES_GUARD) && !nftables_guard_has_lease())
		nftables_try("delete table inet " NFTABLES_GUARD);
}
