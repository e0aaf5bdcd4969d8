// SPDX-License-Identifier: GPL-2.0-or-later
/* The shim's Channel: the ports that have a neighbour, and the adverts that those are sent. */
#ifndef WEFT_BGPD_POLICY_CHANNEL_H
#define WEFT_BGPD_POLICY_CHANNEL_H

#include "bgpd-plugin/rib/origins.h"

/* Follows the sessions and the configuration. */
void weft_channel_refresh_ports(void);

/* A Change, for weft_zebra_send_changes(). */
ProtobufCBinaryData weft_channel_pack(const struct weft_origins *origins);

#endif
