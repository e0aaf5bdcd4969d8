// SPDX-License-Identifier: GPL-2.0-or-later
/* What the files of configuration commands share. */
#ifndef WEFT_CLI_H
#define WEFT_CLI_H

#include "bgpd-plugin/frr.h"

#include "lib/northbound_cli.h"

#define FABRIC_STR "Traffic steering in a Clos fabric (Weft)\n"

/* Queue a change, by a path relative to the instance or neighbour. NULL restores the default. */
void weft_cli_set(struct vty *vty, const char *path, const char *value);
void weft_cli_set_flag(struct vty *vty, const char *path, bool on);
void weft_cli_remove(struct vty *vty, const char *path);

/* Commit the queued changes, all or none. */
int weft_cli_commit(struct vty *vty);
int weft_cli_commit_neighbor(struct vty *vty, const char *neighbor, bool removing);

/* "bgp fabric NAME VALUE", "bgp fabric NAME", and "bgp fabric NAME LEAF VALUE..." */
void weft_write_leaf(struct vty *vty, const struct lyd_node *node, bool defaults);
void weft_write_flag(struct vty *vty, const struct lyd_node *node, bool defaults);
void weft_write_leaves(struct vty *vty, const struct lyd_node *node, bool defaults);

/* cli_capacity.c */
void weft_write_mode(struct vty *vty, const struct lyd_node *node, bool defaults);
void weft_write_bandwidth(struct vty *vty, const struct lyd_node *node, bool defaults);
void weft_cli_capacity_init(void);

#endif
