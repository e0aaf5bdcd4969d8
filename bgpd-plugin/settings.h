// SPDX-License-Identifier: GPL-2.0-or-later
/* What the shim is to sense, capture, place and watch. */
#ifndef WEFT_SETTINGS_H
#define WEFT_SETTINGS_H

#include "bgpd-plugin/config/config.h"

/* A switch has one set of sensors. They are the first dynamic instance's; NULL if there is none. */
const struct bgp *weft_sensing_instance(void);

/* As a packed Change. It is a removal if there is nothing to say. */
ProtobufCBinaryData weft_settings_pack(void);

#endif
