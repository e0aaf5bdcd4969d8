// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A bgpd that has started under forwarding state from an earlier one. FRR's graceful restart acts
 * on the first neighbour that is back, which would move every flow onto that path and advertise a
 * fraction of our capacity. So zebra and the neighbours hear nothing until all are back.
 */
#ifndef WEFT_BGPD_RIB_RESTART_H
#define WEFT_BGPD_RIB_RESTART_H

#include "bgpd-plugin/base/frr.h"

/* Takes the plugin's hello. zebra is later told when it has been sent everything. */
void weft_restart_zebra_came(const Weft__Hello *hello);
void weft_restart_session_changed(struct peer *peer);
void weft_restart_hosts_reported(void);

/* Whether zebra should keep the settings it has, as our configuration is still being read. */
bool weft_restart_keeps_settings(void);
/* Likewise for the rules, which also wait for the sessions to come up. */
bool weft_restart_keeps_rules(void);

/* Whether the neighbour may hold routes of ours by which we no longer forward. */
int weft_restart_lost_routes(struct peer *peer);

/* What we are waiting for, for an operator, or NULL. Valid until the next call. */
const char *weft_restart_waiting_for(void);

/* Call it before bgpd registers with a new zebra. */
void weft_restart_register_again(void);

void weft_restart_start(void);
void weft_restart_stop(void);

#endif
