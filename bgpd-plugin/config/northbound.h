// SPDX-License-Identifier: GPL-2.0-or-later
/* The YANG model's callbacks, and its ties to "router bgp", which has no model of its own. */
#ifndef WEFT_NORTHBOUND_H
#define WEFT_NORTHBOUND_H

#include "bgpd-plugin/base/frr.h"

#include "lib/northbound.h"

extern const struct frr_yang_module_info weft_yang_info;

/* Must be called after FRR has loaded the model, and before it reads the configuration. */
void weft_northbound_start(void);

/*
 * The path of an instance, or of one of its neighbours if that is not NULL. False if a name is
 * too long, or has both kinds of quotation mark, which XPath cannot express.
 */
bool weft_xpath(char xpath[XPATH_MAXLEN], const struct bgp *bgp, const char *neighbor);

/* Appends "/list[key='name']", and fails in the same cases. */
bool weft_xpath_append(char xpath[XPATH_MAXLEN], const char *list, const char *key,
		       const char *name);

/* Returns the instance's or the neighbour's node in the running configuration, or NULL. */
struct lyd_node *weft_running_node(const struct bgp *bgp, const char *neighbor);

/* Removes the configuration of an instance or a neighbour that bgpd has deleted. */
void weft_northbound_prune(const struct bgp *bgp, const char *neighbor);

int weft_northbound_write(struct bgp *bgp, struct vty *vty);

#endif
