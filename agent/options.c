// SPDX-License-Identifier: GPL-2.0-or-later
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/options.h"
#include "daemon/arguments.h"
#include "daemon/system.h"
#include "bus/bus.h"
#include "protocol/protocol.h"

#define PPM_PER_PERCENT 1e4

struct options options = {
	.instance = "",
	.credentials = "/etc/weft/agent",
	.probe_interval_ms = 100,
	.probe_dscp = 26,
	.tolerance_us = 100,
	.large_flow_ppm = PPM_PER_PERCENT,
};

static const char usage[] =
	"Usage: weft-agent [OPTION]...\n"
	"Measures each color, puts new queue pairs on the best, and serves Prometheus metrics.\n"
	"\n"
	"  -N, --pathspace NAME   FRR's instance name, as given to weft-shim\n"
	"      --metrics ADDRESS[:PORT]\n"
	"                         where to serve /metrics (default 127.0.0.1:9862)\n"
	"      --stamp ADDRESS[:PORT]\n"
	"                         this switch's address for STAMP: probes are sent from it and\n"
	"                         answered on it (default 127.0.0.1:862, which sends none)\n"
	"      --reflector ADDRESS\n"
	"                         probe this, for the leaf that it is routed to; may be repeated\n"
	"                         (default: a host route of each leaf, such as its loopback)\n"
	"      --probe-interval MS\n"
	"                         for each color of each active leaf (default 100)\n"
	"      --probe-dscp N     of probes and their answers (default 26)\n"
	"      --tolerance US     a difference in delay that does not count (default 100)\n"
	"      --large-flow PERCENT\n"
	"                         of its port's speed, from which a flow is large (default 1)\n"
	"      --nats HOST[:PORT] report to a controller, and follow it, through this NATS\n"
	"                         server, or several with commas between (default: none)\n"
	"      --credentials DIR  holds ca.pem, cert.pem and key.pem (default /etc/weft/agent)\n"
	"      --management-vrf NAME\n"
	"                         reach NATS and serve /metrics in this VRF; probes stay outside\n"
	"  -h, --help\n"
	"  -v, --version\n";

static const struct option long_options[] = {
	{ "pathspace", required_argument, NULL, 'N' },
	{ "metrics", required_argument, NULL, 'm' },
	{ "stamp", required_argument, NULL, 's' },
	{ "reflector", required_argument, NULL, 'r' },
	{ "probe-interval", required_argument, NULL, 'i' },
	{ "probe-dscp", required_argument, NULL, 'd' },
	{ "tolerance", required_argument, NULL, 't' },
	{ "large-flow", required_argument, NULL, 'l' },
	{ "nats", required_argument, NULL, 'n' },
	{ "credentials", required_argument, NULL, 'c' },
	{ "management-vrf", required_argument, NULL, 'V' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'v' },
	{ 0 },
};

static void parse_endpoint(struct endpoint *endpoint, const char *option, const char *text)
{
	if (endpoint_parse(endpoint, text))
		return;
	log_line("--%s takes ADDRESS, A.B.C.D:PORT or [X:X::X:X]:PORT, not \"%s\"", option, text);
	exit(EXIT_USAGE);
}

static void add_reflector(const char *text)
{
	if (options.reflector_count == MAX_REFLECTORS) {
		log_line("there can be no more than %d reflectors", MAX_REFLECTORS);
		exit(EXIT_USAGE);
	}
	if (!address_parse(&options.reflectors[options.reflector_count++], text)) {
		log_line("--reflector takes an IP address, not \"%s\"", text);
		exit(EXIT_USAGE);
	}
}

static uint32_t parse_large_flow(const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (*end || !(percent >= 1 / PPM_PER_PERCENT && percent <= 100)) {
		log_line("--large-flow takes from 0.0001 to 100 percent, not \"%s\"", text);
		exit(EXIT_USAGE);
	}
	return (uint32_t)lround(percent * PPM_PER_PERCENT);
}

static void parse_option(int letter, const char *value)
{
	switch (letter) {
	case 'N':
		options.instance = parse_instance(value);
		break;
	case 'm':
		parse_endpoint(&options.metrics, "metrics", value);
		break;
	case 's':
		parse_endpoint(&options.stamp, "stamp", value);
		break;
	case 'r':
		add_reflector(value);
		break;
	case 'i':
		options.probe_interval_ms = parse_number("probe-interval", value, 10, 10000);
		break;
	case 'd':
		options.probe_dscp = parse_number("probe-dscp", value, 0, 63);
		break;
	case 't':
		options.tolerance_us = parse_number("tolerance", value, 1, 1000000);
		break;
	case 'l':
		options.large_flow_ppm = parse_large_flow(value);
		break;
	case 'n':
		options.nats = bus_parse_servers(value);
		break;
	case 'c':
		options.credentials = value;
		break;
	case 'V':
		options.management_vrf = options.metrics.vrf = bus_parse_vrf(value);
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case 'v':
		printf("weft-agent (%s), protocol version %d\n", WEFT_SOFTWARE,
		       WEFT_PROTOCOL_VERSION);
		exit(EXIT_SUCCESS);
	default:
		log_line("see weft-agent --help");
		exit(EXIT_USAGE);
	}
}

void options_parse(int argc, char **argv)
{
	int letter;

	endpoint_parse(&options.metrics, "127.0.0.1:9862");
	endpoint_parse(&options.stamp, "127.0.0.1:862");
	while ((letter = getopt_long(argc, argv, "N:hv", long_options, NULL)) != -1)
		parse_option(letter, optarg);

	if (optind < argc) {
		log_line("unexpected argument \"%s\"; see weft-agent --help", argv[optind]);
		exit(EXIT_USAGE);
	}
}
