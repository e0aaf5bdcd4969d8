// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/capability.h"

/* From the experimental range, which anyone may use: hence the name in the value. */
#define CAPABILITY_CODE 239
#define CAPABILITY_NAME "Weft"
#define NAME_SIZE (sizeof(CAPABILITY_NAME) - 1)
#define CAPABILITY_VERSION 1

#define PEER_SPEAKS_WEFT PEER_CAP_MODULE(0)

int weft_capability_write(struct peer *peer, struct stream *open)
{
	stream_putc(open, CAPABILITY_CODE);
	stream_putc(open, NAME_SIZE + 1);
	stream_put(open, CAPABILITY_NAME, NAME_SIZE);
	stream_putc(open, CAPABILITY_VERSION);
	return 0;
}

/* Each version includes the ones before it, and may add octets. */
int weft_capability_read(struct peer *peer, uint8_t code, const uint8_t *value, size_t length)
{
	if (code != CAPABILITY_CODE || length <= NAME_SIZE ||
	    memcmp(value, CAPABILITY_NAME, NAME_SIZE) != 0 || value[NAME_SIZE] < CAPABILITY_VERSION)
		return 0;
	SET_FLAG(peer->cap, PEER_SPEAKS_WEFT);
	return 1;
}

bool weft_peer_speaks_weft(const struct peer *peer)
{
	return CHECK_FLAG(peer->cap, PEER_SPEAKS_WEFT);
}
