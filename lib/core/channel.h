// SPDX-License-Identifier: GPL-2.0-or-later
/* The datagram of the neighbour channel. docs/protocol.md has its layout. */
#ifndef WEFT_CORE_CHANNEL_H
#define WEFT_CORE_CHANNEL_H

#include <stddef.h>

#include "core/advert.h"
#include "core/freshness.h"
#include "core/loss.h"

#define WEFT_CHANNEL_PORT 3862
#define WEFT_CHANNEL_HOP_LIMIT 255

#define WEFT_CHANNEL_HEADER_SIZE 80
#define WEFT_ADVERT_SIZE 16
/* They fit the least MTU of IPv6. */
#define WEFT_CHANNEL_ADVERTS 72
#define WEFT_CHANNEL_MAX_SIZE (WEFT_CHANNEL_HEADER_SIZE + WEFT_CHANNEL_ADVERTS * WEFT_ADVERT_SIZE)
#define WEFT_CHANNEL_MAX_LIFETIME_S 60

/* Of one switch. bgpd sends no more, and the shim takes no more. */
#define WEFT_CHANNEL_MAX_PORTS 512
#define WEFT_CHANNEL_MAX_ADVERTS (16 * (size_t)WEFT_MAX_ORIGINS)

enum weft_channel_flag {
	WEFT_CHANNEL_URGENT = 1 << 0,	  /* the adverts have just changed */
	WEFT_CHANNEL_COUNTS = 1 << 1,	  /* the counts are valid */
	WEFT_CHANNEL_WANTS_TEST = 1 << 2, /* the sender needs traffic to judge the link by */
};

struct weft_channel_header {
	uint8_t flags;
	uint16_t lifetime_s; /* of the adverts */
	uint32_t router_id;
	/* Its session is the epoch, which is new each time that the sender's counters start over.
	 */
	struct weft_stamp stamp;

	/* The sender's own counters, read just before it sent this. */
	uint64_t sent_packets, received_packets;

	/* The receiver's last received_packets, beside what the sender had sent once that came. */
	uint64_t echo_epoch;
	struct weft_loss_sample echo;

	uint32_t loss_ppm; /* that the sender finds in what comes to it */
};

void weft_channel_write(uint8_t datagram[WEFT_CHANNEL_HEADER_SIZE],
			const struct weft_channel_header *header);

/* False if the datagram is malformed. If not, count adverts follow the header. */
bool weft_channel_read(struct weft_channel_header *header, size_t *count, const uint8_t *datagram,
		       size_t size);

void weft_advert_write(uint8_t octets[WEFT_ADVERT_SIZE], const struct weft_advert *advert);

/* Any octets will do. A bandwidth that is not valid is absent, as in BGP. */
struct weft_advert weft_advert_read(const uint8_t octets[WEFT_ADVERT_SIZE]);

#endif
