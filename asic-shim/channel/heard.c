// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/channel/heard.h"
#include "asic-shim/sense/notify.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define MAX_WAITING 128
#define WAIT_NS (500 * NS_PER_MS)

static void flush(void);

static struct timer soon = { .run = flush }, later = { .run = flush };
static struct {
	Weft__Heard message;
	uint8_t adverts[WEFT_CHANNEL_ADVERTS * WEFT_ADVERT_SIZE];
} waiting[MAX_WAITING];
static size_t waiting_count;

static void flush(void)
{
	Weft__Report report = WEFT__REPORT__INIT;
	Weft__Heard *list[MAX_WAITING];

	for (size_t i = 0; i < waiting_count; i++)
		list[i] = &waiting[i].message;
	report.heard = list;
	report.n_heard = waiting_count;
	if (waiting_count)
		notify_zebra(&report);
	waiting_count = 0;
}

void heard_pass_on(uint32_t ifindex, const struct weft_channel_header *header,
		   const uint8_t *adverts, size_t count)
{
	Weft__Heard *message = &waiting[waiting_count].message;

	if (!count)
		return;
	weft__heard__init(message);
	message->ifindex = ifindex;
	message->lifetime_s = header->lifetime_s;
	message->adverts.len = count * WEFT_ADVERT_SIZE;
	message->adverts.data =
		memcpy(waiting[waiting_count].adverts, adverts, message->adverts.len);

	if (++waiting_count == MAX_WAITING)
		flush();
	else if (header->flags & WEFT_CHANNEL_URGENT)
		timer_once(&soon, 0);
	else
		timer_once(&later, WAIT_NS);
}
