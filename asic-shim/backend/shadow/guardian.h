// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What is written to the kernel or to Redis outlives the shim, and would go stale. So a child
 * process watches the lease, and withdraws it all when the shim has gone or hangs.
 */
#ifndef WEFT_SHIM_BACKEND_SHADOW_GUARDIAN_H
#define WEFT_SHIM_BACKEND_SHADOW_GUARDIAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Waits for the last shim's guardian to finish. One name is held once in a network namespace. The
 * lease is kept in that file of the run directory. The tables outlast the shim while it does, and
 * the next shim may take them on.
 *
 * Returns that many bytes for notes to the next shim, or logs why not and returns NULL. They are
 * the last shim's if its tables are still there, and zeros otherwise. withdraw and wait run in the
 * child, with none of the shim's descriptors. wait, if there is one, blocks whenever a write would.
 */
void *guardian_start(const char *name, const char *file, void (*withdraw)(bool for_good),
		     void (*wait)(void), size_t size);

/*
 * For withdraw, once the shim has gone: lets the shim's stop finish and another shim start. It
 * returns when that time is over or is_over says so, and exits if another shim has come.
 */
void guardian_linger(uint64_t limit_ms, bool (*is_over)(void));

/* As struct backend's renew_lease, lease_fd and leave. */
void guardian_renew(uint64_t until_ns);
int guardian_lease_fd(void);
void guardian_leave(uint64_t until_ns);
/* Call this during a long run of writes, so that the shim is not taken to hang. */
void guardian_note_progress(void);
/* Returns once the guardian has withdrawn everything. False if it was no longer there to. */
bool guardian_stop(void);

#endif
