// SPDX-License-Identifier: GPL-2.0-or-later
/* The socket in FRR's run directory, and the lock that keeps a second shim off it. */
#ifndef WEFT_SHIM_ENDPOINT_H
#define WEFT_SHIM_ENDPOINT_H

/* Returns a listening socket, or logs why not and returns -1. instance is FRR's -N, or "". */
int endpoint_open(const char *instance);

/* Removes the files, if they are ours. */
void endpoint_close(void);

#endif
