// SPDX-License-Identifier: GPL-2.0-or-later
/* Gives every large flow a link: first a plane, across the fabric, then one of the links to it. */
#ifndef WEFT_CONTROLLER_FLOWS_H
#define WEFT_CONTROLLER_FLOWS_H

#include "controller/model.h"

void flows_place(struct model *model, uint64_t now_ms);

#endif
