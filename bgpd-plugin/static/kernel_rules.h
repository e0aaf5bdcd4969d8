// SPDX-License-Identifier: GPL-2.0-or-later
/* Policy rules that keep tenants apart on the slow path too, and when there is no shim. */
#ifndef WEFT_STATIC_KERNEL_RULES_H
#define WEFT_STATIC_KERNEL_RULES_H

#include "bgpd-plugin/base/frr.h"

/* As a packed Change. */
ProtobufCBinaryData weft_kernel_rules_pack(void);

#endif
