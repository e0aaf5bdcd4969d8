// SPDX-License-Identifier: GPL-2.0-or-later
/* Without zebra our routes go out of date, yet still beat FRR's. This withdraws them in the end. */
#ifndef WEFT_SHIM_SERVER_ZEBRA_WATCH_H
#define WEFT_SHIM_SERVER_ZEBRA_WATCH_H

#include <stdint.h>

/* Call once a second. Withdraws everything if zebra has been away for wait_ns. */
void zebra_watch_run(uint64_t wait_ns);

#endif
