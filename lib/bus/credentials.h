// SPDX-License-Identifier: GPL-2.0-or-later
/* A folder that weft-credentials made for a switch or controller: ca.pem, cert.pem and key.pem. */
#ifndef WEFT_BUS_CREDENTIALS_H
#define WEFT_BUS_CREDENTIALS_H

#include <time.h>

#include "protocol/fabric.h"

struct credentials {
	char name[FABRIC_MAX_NAME + 1]; /* the certificate's common name */
	char *authority, *certificate, *key;
	time_t expiry; /* of the certificate or its authority, whichever is first */
};

/*
 * Keeps the files in memory until the process ends, so the caller may then drop its privileges.
 * Logs why it fails.
 */
bool credentials_read(struct credentials *credentials, const char *folder);

#endif
