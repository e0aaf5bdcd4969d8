// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef WEFT_CONTROLLER_OPTIONS_H
#define WEFT_CONTROLLER_OPTIONS_H

#include "daemon/endpoint.h"

struct options {
	const char *credentials, *servers;
	const char *management_vrf; /* NULL for the default one */
	struct endpoint listen;
	const char *password_file; /* may be NULL */
	const char *user, *state;
	uint32_t history; /* events of each kind */
	uint32_t lease_ms, takeover_ms, hold_ms;
	uint32_t force_tenants_ms, force_flows_ms; /* 0 for never */
	bool place_flows, place_tenants, serve_page;
	bool dry_run;
};

extern struct options options;

/* Ends the program on an error, --help or --version. */
void options_parse(int argc, char **argv);

#endif
