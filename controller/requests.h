// SPDX-License-Identifier: GPL-2.0-or-later
/* Answers weftctl. */
#ifndef WEFT_CONTROLLER_REQUESTS_H
#define WEFT_CONTROLLER_REQUESTS_H

#include "bus/bus.h"

/* name is the operator's. */
void requests_receive(struct bus *bus, const char *name, const void *data, size_t size);

#endif
