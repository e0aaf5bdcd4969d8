// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The control law: a correction to each capacity weight of one group, stepped once a second.
 *
 * Readings may be seconds old, and every leaf acts on the same ones. Weights that simply follow
 * them send everyone to the path that was idle a moment ago. So under `bottleneck` each step moves
 * a weight in proportion to how much better or worse than the mean its path is, and only so far.
 *
 * A correction has to be earned: it grows while its path is clearly off the mean, stays while the
 * path is slightly off, and leaks away once the path's load is no longer what called for it. That
 * band is what lets a steady fabric stop writing, and the leak is what undoes a correction whose
 * cause has gone. A correction that keeps turning back takes smaller steps, so the gain need not
 * be set for the slowest fabric.
 *
 * Large flows are held on their paths and do not answer to weights, and bgpd cannot tell their load
 * from the rest. So a correction is a probe until the readings follow it. One that they never
 * follow is undone, and none grows while no path has room. One whose cause has clearly gone is
 * undone in three steps, as the capacity weights are safe to return to.
 *
 * When others suddenly overload a path, or leave one that we avoid, that is none of our doing. So
 * the next few steps need not wait to see the effect of the last.
 *
 * Under `sum` the weights approach the ratings, by the same bounded steps.
 *
 * Corrections are factors on whatever the capacity weights now are, so failures are not damped.
 */
#ifndef WEFT_CONTROL_H
#define WEFT_CONTROL_H

#include "core/paths.h"
#include "core/quality.h"

/* A lost member gets its correction back if it returns within this many steps. */
#define WEFT_CONTROL_MEMORY_STEPS 60

struct weft_control_config {
	uint32_t gain_percent;	/* how much of a path's excess load one step tries to remove */
	uint32_t step_percent;	/* the most that one step changes a weight by, or restores of it */
	uint32_t floor_percent; /* of its capacity share, which a path keeps so that it is measured
				 */
	uint32_t calm_permille; /* congestion up to this is no reason to steer */
	uint32_t full_permille; /* the congestion of a link that is full, and has no queue */
	uint32_t reading_ms; /* how often ports are read, which is taken to be so across the fabric
			      */
};

extern const struct weft_control_config weft_control_defaults;

struct weft_control;

/*
 * The state for one group of a new path set, or NULL if out of memory. It takes over the
 * corrections in parent, which may be NULL, and does not refer to it afterwards.
 */
struct weft_control *weft_control_new(const struct weft_member *members, size_t count,
				      const struct weft_control *parent);
void weft_control_free(struct weft_control *control);

/* One step. The arrays have an entry for each member. True if the weights changed. */
bool weft_control_step(struct weft_control *control, const struct weft_control_config *config,
		       enum weft_combine combine, const uint64_t *capacity_weights,
		       const struct weft_reading *readings);

/* Whether further steps are needless for as long as their arguments stay those of the last. */
bool weft_control_is_at_rest(const struct weft_control *control);

/* Whether the next step should be taken now. Ask when readings change, and again while it is so. */
bool weft_control_hurries(struct weft_control *control, const struct weft_control_config *config,
			  const uint64_t *capacity_weights, const struct weft_reading *readings);

/* With no correction these are the capacity weights. Zero stays zero, and nothing becomes zero. */
void weft_control_weights(const struct weft_control *control, const uint64_t *capacity_weights,
			  uint64_t *weights);

#endif
