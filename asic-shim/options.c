// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "asic-shim/linux/links.h"
#include "asic-shim/loader.h"
#include "asic-shim/options.h"
#include "core/budget.h"
#include "daemon/arguments.h"
#include "daemon/system.h"

#define MAX_ENTRIES (1U << 18)
#define MAX_TOTAL_BUCKETS (1U << 24)
#define MAX_GROUPS (1U << 16)
#define MAX_SMALL_GROUPS (1U << 20)
/* For 1,024 leaves, each with two colours or 64 pins, while every path set is being replaced. */
#define POOLED_GROUPS 8192U
#define POOLED_SMALL_GROUPS 147456U
#define BUDGETED_GROUPS 2048U

static const char usage[] =
	"Usage: weft-shim [OPTION]...\n"
	"Programs a forwarding back end with what zebra's Weft plugin sends it.\n"
	"\n"
	"  -N, --pathspace NAME   FRR's instance name, as given to zebra\n"
	"      --backend NAME     kernel (default), sonic, emu, or a module's name or path\n"
	"      --backend-option KEY=VALUE\n"
	"                         for the back end; may be repeated\n"
	"      --port IFNAME      serve only this port; may be repeated (default: all)\n"
	"      --management-vrf NAME\n"
	"                         the VRF or interface by which sFlow leaves\n"
	"      --hash-seed N      the flow hash's seed (default: this switch's own)\n"
	"      --hold-time SEC    the longest that forwarding outlives a killed shim\n"
	"      --retain           on exit, leave the back end forwarding as a kill does\n"
	"      --zebra-wait SEC   the longest that forwarding outlives zebra (default 300)\n"
	"      --max-routes N     (default 1048576)\n"
	"      --max-groups N     (default 65536, and 8192 on emu)\n"
	"      --max-small-groups N\n"
	"                         of one member or none (default 1048576, and 147456 on emu)\n"
	"      --max-neighbors N  (default 16384)\n"
	"      --max-flows N      tracked for \"color auto\" and weft-agent (default 32768)\n"
	"      --flow-idle SEC    after which such a flow is forgotten (default 60)\n"
	"      --buckets N        in each group (default: 256 to 4096, by its members)\n"
	"      --profile NAME     an ASIC's limits: tomahawk3, tomahawk4, tomahawk5 or spectrum2\n"
	"      --max-entries N    buckets in all groups together (default: no budget)\n"
	"      --group-sizes MIN,ANY,MAX\n"
	"                         legal sizes: from MIN to ANY, then powers of two to MAX\n"
	"  -h, --help\n"
	"  -v, --version\n";

static const struct option long_options[] = {
	{ "pathspace", required_argument, NULL, 'N' },
	{ "backend", required_argument, NULL, 'b' },
	{ "backend-option", required_argument, NULL, 'o' },
	{ "port", required_argument, NULL, 'p' },
	{ "management-vrf", required_argument, NULL, 'V' },
	{ "hash-seed", required_argument, NULL, 's' },
	{ "hold-time", required_argument, NULL, 't' },
	{ "retain", no_argument, NULL, 'R' },
	{ "zebra-wait", required_argument, NULL, 'z' },
	{ "max-routes", required_argument, NULL, 'r' },
	{ "max-groups", required_argument, NULL, 'g' },
	{ "max-small-groups", required_argument, NULL, 'm' },
	{ "max-neighbors", required_argument, NULL, 'n' },
	{ "max-flows", required_argument, NULL, 'f' },
	{ "flow-idle", required_argument, NULL, 'i' },
	{ "buckets", required_argument, NULL, 'k' },
	{ "profile", required_argument, NULL, 'P' },
	{ "max-entries", required_argument, NULL, 'E' },
	{ "group-sizes", required_argument, NULL, 'S' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'v' },
	{ 0 },
};

static uint64_t parse_hold_time(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= 0.1 && seconds <= 86400))
		errx(EXIT_USAGE, "--hold-time takes from 0.1 to 86400 seconds, not \"%s\"", text);
	return seconds * NS_PER_S;
}

static const struct backend *parse_backend(const char *name)
{
	const struct backend *found = loader_find(name);

	if (!found)
		exit(EXIT_USAGE);
	return found;
}

static const char *parse_interface(const char *option, const char *name)
{
	if (!*name || strlen(name) >= LINK_NAME_SIZE)
		errx(EXIT_USAGE, "--%s takes an interface's name, not \"%s\"", option, name);
	return name;
}

static const struct weft_table_limits *parse_profile(const char *name)
{
	const struct weft_table_limits *limits = weft_profile_limits(name);

	if (limits)
		return limits;
	fprintf(stderr, "weft-shim: unknown profile \"%s\"; known:", name);
	for (const struct weft_profile *profile = weft_profiles; profile->name; profile++)
		fprintf(stderr, " %s", profile->name);
	fputc('\n', stderr);
	exit(EXIT_USAGE);
}

static void parse_sizes(struct backend_config *tables, const char *text)
{
	uint32_t *sizes[] = { &tables->min_group_size, &tables->any_group_size_up_to,
			      &tables->max_group_size };
	char *copy = must_have(strdup(text)), *rest = copy;

	for (size_t i = 0; i < 3; i++) {
		const char *part = i < 2 ? strsep(&rest, ",") : rest;

		*sizes[i] = parse_number("group-sizes", part ? part : "", i ? *sizes[i - 1] : 1,
					 WEFT_MAX_BUCKETS);
	}
	free(copy);
}

/* A back end that can share tables takes the memory for all of them when it starts. */
static uint32_t default_groups(const struct options *options)
{
	uint32_t size = MAX(options->tables.group_size, WEFT_NARROW_BUCKETS);

	if (!options->backend->group_share)
		return MAX_TOTAL_BUCKETS / size;
	if (options->tables.max_entries)
		return BUDGETED_GROUPS;
	return MAX(POOLED_GROUPS * WEFT_NARROW_BUCKETS / size, BUDGETED_GROUPS);
}

/* An option wins over the profile, in whichever order they came. */
static void apply_profile(struct options *options)
{
	static const struct weft_table_limits none = { 0, 0, 1, WEFT_MAX_BUCKETS,
						       WEFT_MAX_BUCKETS };
	const struct weft_table_limits *profile = options->profile ? options->profile : &none;
	struct backend_config *tables = &options->tables;

	if (!tables->max_groups)
		tables->max_groups = profile->groups ?: default_groups(options);
	if (!tables->max_small_groups)
		tables->max_small_groups =
			options->backend->group_share ? POOLED_SMALL_GROUPS : MAX_SMALL_GROUPS;
	if (!tables->max_entries)
		tables->max_entries = profile->entries;
	if (tables->max_group_size && !tables->max_entries)
		errx(EXIT_USAGE, "--group-sizes needs --max-entries or --profile");
	if (!tables->max_group_size) {
		tables->min_group_size = profile->min_size;
		tables->any_group_size_up_to = profile->any_size_up_to;
		tables->max_group_size = profile->max_size;
	}
	if (tables->max_entries && !options->backend->group_share)
		errx(EXIT_USAGE, "the %s back end takes no table budget", options->backend->name);
}

static void parse_option(struct options *options, int letter, const char *value)
{
	switch (letter) {
	case 'N':
		options->tables.instance = parse_instance(value);
		break;
	case 'b':
		options->backend = parse_backend(value);
		break;
	case 'o':
		options->backend_options[options->backend_option_count++] = value;
		break;
	case 'p':
		options->ports.names[options->ports.name_count++] = parse_interface("port", value);
		break;
	case 'V':
		options->management_vrf = parse_interface("management-vrf", value);
		break;
	case 's':
		options->ports.hash_seed = parse_number("hash-seed", value, 0, UINT32_MAX);
		options->ports.has_hash_seed = true;
		break;
	case 't':
		options->hold_time_ns = parse_hold_time(value);
		options->has_hold_time = true;
		break;
	case 'R':
		options->retain = true;
		break;
	case 'z':
		options->zebra_wait_s = parse_number("zebra-wait", value, 1, 86400);
		break;
	case 'r':
		options->tables.max_routes = parse_number("max-routes", value, 1, 1U << 24);
		break;
	case 'g':
		options->tables.max_groups = parse_number("max-groups", value, 1, MAX_GROUPS);
		break;
	case 'm':
		options->tables.max_small_groups =
			parse_number("max-small-groups", value, 1, MAX_SMALL_GROUPS);
		break;
	case 'n':
		options->tables.max_neighbors = parse_number("max-neighbors", value, 1, 1U << 20);
		break;
	case 'f':
		options->tables.max_flows = parse_number("max-flows", value, 8, 1U << 18);
		break;
	case 'i':
		options->flow_idle_s = parse_number("flow-idle", value, 1, 86400);
		break;
	case 'k':
		options->tables.group_size = parse_number("buckets", value, 1, WEFT_MAX_BUCKETS);
		break;
	case 'P':
		options->profile = parse_profile(value);
		break;
	case 'E':
		options->tables.max_entries = parse_number("max-entries", value, 1, MAX_ENTRIES);
		break;
	case 'S':
		parse_sizes(&options->tables, value);
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case 'v':
		printf("weft-shim (%s), protocol version %d\n", WEFT_SOFTWARE,
		       WEFT_PROTOCOL_VERSION);
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_USAGE, "see weft-shim --help");
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	int letter;

	*options = (struct options){
		.backend = parse_backend("kernel"),
		.backend_options = must_calloc(argc, sizeof(char *)),
		.tables = { .instance = "",
			    .max_routes = 1U << 20,
			    .max_neighbors = 16384,
			    .max_flows = 32768 },
		.ports.names = must_calloc(argc, sizeof(char *)),
		.zebra_wait_s = 300,
		.flow_idle_s = 60,
		.hold_time_ns = 3 * NS_PER_S,
	};
	options->tables.options = options->backend_options;
	while ((letter = getopt_long(argc, argv, "N:hv", long_options, NULL)) != -1)
		parse_option(options, letter, optarg);

	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument \"%s\"; see weft-shim --help", argv[optind]);
	apply_profile(options);
	if (options->tables.max_groups * options->tables.group_size > MAX_TOTAL_BUCKETS)
		errx(EXIT_USAGE, "--max-groups times --buckets must not be over %u",
		     MAX_TOTAL_BUCKETS);
}
