// SPDX-License-Identifier: GPL-2.0-or-later
/* The shim's nftables tables. Each is written whole, in one transaction, when its text changes. */
#ifndef WEFT_SHIM_LINUX_NFTABLES_H
#define WEFT_SHIM_LINUX_NFTABLES_H

#include "asic-shim/backend/api.h"
#include "asic-shim/backend/problems.h"

#define NFTABLES_CLASSES "weft"
#define NFTABLES_SAMPLES "weft_samples"
#define NFTABLES_PROBES "weft_probes"
/* The shim keeps this one on every back end, and it outlives a restart. */
#define NFTABLES_GUARD "weft_guard"

/* Each is in the inet family. */
struct nftables_table {
	const char *name;
	const char *purpose; /* for "nftables refuses ..." */
	char *ruleset;	     /* NULL if there should be no table */
	size_t rule_count;
	struct problem refused;
};

/* Takes the commands that fill the emptied table, or NULL. Returns whether they are news. */
bool nftables_write(struct nftables_table *table, char *ruleset);
/* The same, for the last shim's table: nothing of it stays, and `elements` fills the sets. */
void nftables_replace(struct nftables_table *table, char *ruleset, const char *elements);
void nftables_audit(struct nftables_table *table);
/* For tidying up, so a failure is ignored. */
void nftables_try(const char *format, ...) __attribute__((format(printf, 1, 2)));
void nftables_delete_table(const char *name);
void nftables_close(void);

/* The guard's table is in force only while its set "lease" has elements, which time out. */
bool nftables_guard_has_lease(void);
/* Removes that table if its time is over. */
void nftables_guard_purge(void);

/* The rest goes by netlink, without libnftables. */
struct nftables_key {
	uint32_t words[12];
	size_t size; /* in bytes */
};

typedef void nftables_element_reader(const struct nftables_key *key, struct backend_counter counter,
				     void *context);
typedef void nftables_counter_reader(const char *name, uint64_t packets, void *context);
int nftables_read_elements(const char *table, const char *set, nftables_element_reader *read,
			   void *context);
void nftables_read_counters(const char *table, nftables_counter_reader *read, void *context);
size_t nftables_count_elements(const char *table, const char *set);
size_t nftables_count_rules(const char *table);
bool nftables_has_other_tables(void);
/* These three add to a transaction. Only a map has a chain to go to. No key stands for all. */
void nftables_set_dormant(const char *table, bool dormant);
void nftables_add_element(const char *table, const char *set, const struct nftables_key *key,
			  const char *chain);
void nftables_delete_element(const char *table, const char *set, const struct nftables_key *key);
/* Whether it should be committed before more is added. */
bool nftables_is_full(void);
int nftables_commit(void);
void nftables_netlink_close(void);

#endif
