// SPDX-License-Identifier: GPL-2.0-or-later
/* The class of the packets that come in on each port. The list arrives with the rules. */
#ifndef WEFT_SHIM_FIB_PORT_CLASSES_H
#define WEFT_SHIM_FIB_PORT_CLASSES_H

#include "asic-shim/backend/backend.h"

/* Returns why the list is malformed, or NULL. */
const char *port_classes_check(Weft__PortClass *const *messages, size_t count);
void port_classes_replace(Weft__PortClass *const *messages, size_t count);

/* The port need not exist. One that is not listed has class 0. */
size_t port_classes_count(void);
struct backend_port_class port_classes_find(uint32_t ifindex);

#endif
