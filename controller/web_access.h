// SPDX-License-Identifier: GPL-2.0-or-later
/* Who may see the page. */
#ifndef WEFT_CONTROLLER_WEB_ACCESS_H
#define WEFT_CONTROLLER_WEB_ACCESS_H

#include <event2/http.h>
#include <stdbool.h>

/* Logs why it fails. */
bool access_require_password(const char *path);

/* If it returns false, it has already sent the refusal. */
bool access_is_granted(struct evhttp_request *request);

#endif
