// SPDX-License-Identifier: GPL-2.0-or-later
/* Moves `color auto` classes off overfull colours, and hands them back when all have room. */
#ifndef WEFT_CONTROLLER_TENANTS_H
#define WEFT_CONTROLLER_TENANTS_H

#include "controller/model.h"

/* A class is handed back once it has not needed its colour for hold_ms. */
void tenants_place(struct model *model, uint64_t hold_ms, uint64_t now_ms);

#endif
