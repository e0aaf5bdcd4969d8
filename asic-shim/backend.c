// SPDX-License-Identifier: GPL-2.0-or-later
#include "asic-shim/backend.h"
#include "asic-shim/emu/emu.h"

const struct backend *const backends[] = { &emu_backend, NULL };

const struct backend *backend;
struct backend_config backend_config;
