// SPDX-License-Identifier: GPL-2.0-or-later
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/arguments.h"
#include "daemon/system.h"
#include "bus/bus.h"
#include "controller/options.h"
#include "controller/switches.h"

/* A lease may be this old when its controller fails: a report's age, and one renewal's. */
#define LEASE_USED_MS 2500

struct options options = {
	.credentials = "/etc/weft/controller",
	.servers = BUS_DEFAULT_SERVER,
	.user = "nobody",
	.state = "/var/lib/weft-controller",
	.history = 200000,
	.lease_ms = 5000,
	.takeover_ms = 1500,
	.hold_ms = 30000,
	.force_tenants_ms = 250,
	.force_flows_ms = 500,
	.serve_page = true,
	.place_flows = true,
	.place_tenants = true,
};

static const char usage[] =
	"Usage: weft-controller [OPTION]...\n"
	"Places tenants and large flows across a fabric, from what its agents report.\n"
	"\n"
	"      --credentials DIR     holds ca.pem, cert.pem and key.pem\n"
	"                            (default /etc/weft/controller)\n"
	"      --nats HOST[:PORT]    the NATS server, or several with commas between\n"
	"                            (default 127.0.0.1:4222)\n"
	"      --listen ADDR[:PORT]  where the read-only page and /metrics are served\n"
	"                            (default 127.0.0.1:9863)\n"
	"      --management-vrf NAME\n"
	"                            reach NATS and serve the page in this VRF\n"
	"      --password-file FILE  the page's password; needed beyond loopback\n"
	"      --state DIR           where jobs and history are kept\n"
	"                            (default /var/lib/weft-controller)\n"
	"      --history N           keep this many changes, and as many moves\n"
	"                            (default 200000)\n"
	"      --no-page             serve no page\n"
	"      --no-flows            leave large flows to the switches\n"
	"      --no-tenants          leave classes to the switches\n"
	"      --lease SEC           how long a decision outlives us (default 5)\n"
	"      --takeover SEC        silence after which a standby takes over (default 1.5)\n"
	"      --hold SEC            how long a tenant stays placed once it would fit on\n"
	"                            any color (default 30)\n"
	"      --force-tenants MS    a moved tenant's flows wait this long for a gap, and then\n"
	"                            move without one; 0 for never (default 250)\n"
	"      --force-flows MS      the same for a large flow (default 500). A switch's own\n"
	"                            \"placement force never\" overrides both\n"
	"      --user NAME           the user to become, if started as root (default nobody)\n"
	"  -n, --dry-run             listen for 5 seconds, print the plan, and send nothing\n"
	"  -h, --help                show this help\n"
	"  -v, --version             show the version\n";

static const struct option long_options[] = {
	{ "credentials", required_argument, NULL, 'c' },
	{ "nats", required_argument, NULL, 's' },
	{ "listen", required_argument, NULL, 'l' },
	{ "management-vrf", required_argument, NULL, 'V' },
	{ "password-file", required_argument, NULL, 'p' },
	{ "state", required_argument, NULL, 'S' },
	{ "history", required_argument, NULL, 'y' },
	{ "no-page", no_argument, NULL, 'P' },
	{ "no-flows", no_argument, NULL, 'F' },
	{ "no-tenants", no_argument, NULL, 'T' },
	{ "lease", required_argument, NULL, 'L' },
	{ "takeover", required_argument, NULL, 't' },
	{ "hold", required_argument, NULL, 'H' },
	{ "force-tenants", required_argument, NULL, 'e' },
	{ "force-flows", required_argument, NULL, 'f' },
	{ "user", required_argument, NULL, 'u' },
	{ "dry-run", no_argument, NULL, 'n' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'v' },
	{ 0 },
};

static uint32_t parse_ms(const char *option, const char *text, double min_s, double max_s)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= min_s && seconds <= max_s)) {
		log_line("--%s takes from %g to %g seconds, not \"%s\"", option, min_s, max_s,
			 text);
		exit(EXIT_USAGE);
	}
	return lround(seconds * 1000);
}

static void take(int letter)
{
	switch (letter) {
	case 'c':
		options.credentials = optarg;
		break;
	case 's':
		options.servers = bus_parse_servers(optarg);
		break;
	case 'l':
		if (endpoint_parse(&options.listen, optarg))
			break;
		log_line("--listen takes ADDRESS, A.B.C.D:PORT or [X:X::X:X]:PORT, not \"%s\"",
			 optarg);
		exit(EXIT_USAGE);
	case 'V':
		options.management_vrf = options.listen.vrf = bus_parse_vrf(optarg);
		break;
	case 'e':
		options.force_tenants_ms = parse_number("force-tenants", optarg, 0, OBEY_MS / 2);
		break;
	case 'f':
		options.force_flows_ms = parse_number("force-flows", optarg, 0, OBEY_MS / 2);
		break;
	case 'p':
		options.password_file = optarg;
		break;
	case 'S':
		options.state = optarg;
		break;
	case 'y':
		options.history = parse_number("history", optarg, 1, 10000000);
		break;
	case 'P':
		options.serve_page = false;
		break;
	case 'F':
		options.place_flows = false;
		break;
	case 'T':
		options.place_tenants = false;
		break;
	case 'L':
		options.lease_ms = parse_ms("lease", optarg, 4, FABRIC_MAX_LEASE_MS / 1000.0);
		break;
	case 't':
		options.takeover_ms = parse_ms("takeover", optarg, 1.25, 30);
		break;
	case 'H':
		options.hold_ms = parse_ms("hold", optarg, 1, 86400);
		break;
	case 'u':
		options.user = optarg;
		break;
	case 'n':
		options.dry_run = true;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case 'v':
		puts("weft-controller (Weft) " WEFT_VERSION);
		exit(EXIT_SUCCESS);
	default:
		log_line("see --help");
		exit(EXIT_USAGE);
	}
}

void options_parse(int argc, char **argv)
{
	int letter;

	endpoint_parse(&options.listen, "127.0.0.1:9863");
	while ((letter = getopt_long(argc, argv, "nhv", long_options, NULL)) != -1)
		take(letter);
	if (optind < argc)
		log_line("unexpected argument \"%s\"; see --help", argv[optind]);
	else if (options.lease_ms < options.takeover_ms + LEASE_USED_MS)
		log_line(
			"--lease must be %g s longer than --takeover, to last until a standby acts",
			LEASE_USED_MS / 1000.0);
	else
		return;
	exit(EXIT_USAGE);
}
