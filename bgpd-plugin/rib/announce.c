// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/announce.h"

#include "bgpd-plugin/base/schedule.h"
#include "core/pace.h"

/* The adverts go first, as a flood of UPDATEs would keep the neighbour's bgpd from acting on them.
 */
#define HEAD_START_MS 20
#define PACED_INTERVAL_MS 10
#define PACED_BURST 1000
#define PACED_WAIT_MS 200

DECLARE_DLIST(weft_announcements, struct weft_announcement, item);

static struct weft_announcements_head soon = INIT_DLIST(soon), paced = INIT_DLIST(paced);
static void (*announce)(struct weft_announcement *announcement);
static struct event *t_soon, *t_paced;

static void run_soon(struct event *event)
{
	uint64_t until_ms = weft_now_ms() + WEFT_SLICE_MS;

	while (weft_announcements_count(&soon) && weft_now_ms() < until_ms)
		announce(weft_announcements_first(&soon));
	if (weft_announcements_count(&soon))
		event_add_timer_msec(bm->master, run_soon, NULL, 0, &t_soon);
}

static void run_paced(struct event *event)
{
	static struct weft_pace pace;
	uint64_t now_ms = weft_now_ms();

	while (weft_announcements_count(&paced) &&
	       weft_pace_take(&pace, now_ms, PACED_INTERVAL_MS, PACED_BURST))
		announce(weft_announcements_first(&paced));
	if (weft_announcements_count(&paced))
		event_add_timer_msec(bm->master, run_paced, NULL, PACED_WAIT_MS, &t_paced);
}

void weft_announce_cancel(struct weft_announcement *announcement)
{
	if (announcement->urgency)
		weft_announcements_del(announcement->urgency == WEFT_ANNOUNCE_SOON ? &soon : &paced,
				       announcement);
	announcement->urgency = WEFT_ANNOUNCE_NOT;
}

void weft_announce_later(struct weft_announcement *announcement, enum weft_urgency urgency)
{
	if (urgency <= announcement->urgency || !announce)
		return;
	weft_announce_cancel(announcement);
	announcement->urgency = urgency;
	if (urgency == WEFT_ANNOUNCE_SOON) {
		weft_announcements_add_tail(&soon, announcement);
		event_add_timer_msec(bm->master, run_soon, NULL, HEAD_START_MS, &t_soon);
	} else {
		weft_announcements_add_tail(&paced, announcement);
		event_add_timer_msec(bm->master, run_paced, NULL, 0, &t_paced);
	}
}

void weft_announce_start(void (*callback)(struct weft_announcement *announcement))
{
	announce = callback;
}

void weft_announce_stop(void)
{
	announce = NULL;
	event_cancel(&t_soon);
	event_cancel(&t_paced);
}
