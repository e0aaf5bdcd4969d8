// SPDX-License-Identifier: GPL-2.0-or-later
/* The command line. */
#ifndef WEFT_AGENT_OPTIONS_H
#define WEFT_AGENT_OPTIONS_H

#include "daemon/endpoint.h"

#define MAX_REFLECTORS 1024

struct options {
	const char *instance; /* FRR's -N, or "" */
	const char *nats;     /* NULL for no controller */
	const char *credentials;
	const char *management_vrf; /* NULL for the default one */
	struct endpoint metrics;
	struct endpoint stamp;
	struct weft_address reflectors[MAX_REFLECTORS];
	size_t reflector_count;
	uint32_t probe_interval_ms;
	uint32_t probe_dscp;
	uint32_t tolerance_us;
	uint32_t large_flow_ppm;
};

extern struct options options;

/* Ends the process for --help, --version or a mistake. */
void options_parse(int argc, char **argv);

#endif
