// SPDX-License-Identifier: GPL-2.0-or-later
/* weft-sim: a flow-level simulator of a leaf-spine fabric that is steered by the real core/. */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "core/arrays.h"
#include "tools/bench/sim/leaves.h"
#include "tools/bench/sim/output.h"

static struct options options = {
	.leaves = 16,
	.spines = 8,
	.load_percent = 44,
	.transit_ms = 1000,
	.queue_pairs = 1,
	.redirects = 1024,
	.force_ms = 500,
	.rank_step = 1,
	.seconds = 60,
	.seed = 1,
};

static const char *const pattern_names[] = { "mice", "permutation", "pair", "collide" };

static const struct number {
	const char *name;
	uint32_t *value;
	uint32_t low, high;
	const char *help;
} numbers[] = {
	{ "leaves", &options.leaves, 3, 512, "leaves" },
	{ "spines", &options.spines, 2, 128, "spines, each with a 400G link to every leaf" },
	{ "faults", &options.faults, 0, 65536, "links that have lost 1-3 of 4 lanes" },
	{ "pinned", &options.pinned_percent, 0, 100, "% of links with 70% immovable traffic" },
	{ "load", &options.load_percent, 1, 400, "mice: % load of the busiest leaf" },
	{ "flows", &options.flows, 0, 256, "line-rate NICs on each leaf; 0 is one per spine" },
	{ "open-loop", &options.open_loop, 0, 1, "1: large flows do not slow down" },
	{ "gapless", &options.gapless, 0, 1, "1: large flows never pause" },
	{ "transit-ms", &options.transit_ms, 0, MAX_TRANSIT_MS, "readings take 1-2 times this" },
	{ "buckets", &options.buckets, 0, WEFT_MAX_BUCKETS, "in each table; 0 is as in weft-shim" },
	{ "queue-pairs", &options.queue_pairs, 1, 16, "of each NIC, which take turns" },
	{ "samples", &options.samples_per_s, 0, 100000, "a second; 0 counts every flow instead" },
	{ "counter-ms", &options.counter_ms, 0, 1000, "counters are refreshed this often" },
	{ "redirects", &options.redirects, 0, 65536, "on each leaf" },
	{ "force-ms", &options.force_ms, 0, 60000, "a move's wait for a gap; 0 is for ever" },
	{ "rank-step", &options.rank_step, 1, 65536, "between the leaves' ranks" },
	{ "seconds", &options.seconds, 1, 3600, "simulated time" },
	{ "seed", &options.seed, 0, UINT32_MAX, "the same seed gives the same results" },
};

static bool chosen[SCHEME_COUNT], any_chosen, json;
static const char *svg_path, *lp_path;

static void usage(void)
{
	puts("Usage: weft-sim [OPTION...]\n\n"
	     "  --pattern NAME  mice (default), permutation, pair or collide\n"
	     "  --scheme NAME   ecmp, flowlet, spray, capacity, undamped, sum, bottleneck\n"
	     "                  or controller; may be repeated (default: all)\n"
	     "  --profile NAME  fit tables into an ASIC's limits, as weft-shim --profile does\n"
	     "  --json          print every tick instead of a summary\n"
	     "  --svg FILE      draw link load over time\n"
	     "  --lp FILE       write the linear program for the optimum, for glpsol --lp");
	for (size_t i = 0; i < COUNT(numbers); i++)
		printf("  --%s N%*s%s (default %u)\n", numbers[i].name,
		       12 - (int)strlen(numbers[i].name), "", numbers[i].help, *numbers[i].value);
}

static size_t parse_name(const char *text, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(text, names[i]))
			return i;
	errx(2, "unknown name \"%s\"; see --help", text);
}

static void parse_number(const struct number *number, const char *text)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || *end || value < number->low || value > number->high)
		errx(2, "--%s takes a number from %u to %u", number->name, number->low,
		     number->high);
	*number->value = value;
}

static void parse_arguments(int argc, char **argv)
{
	static const struct option named[] = {
		{ "pattern", required_argument, NULL, 'p' },
		{ "scheme", required_argument, NULL, 's' },
		{ "profile", required_argument, NULL, 'P' },
		{ "svg", required_argument, NULL, 'v' },
		{ "lp", required_argument, NULL, 'l' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct option all[COUNT(numbers) + COUNT(named)];
	int letter, index;

	for (size_t i = 0; i < COUNT(numbers); i++)
		all[i] = (struct option){ numbers[i].name, required_argument, NULL, 'n' };
	memcpy(all + COUNT(numbers), named, sizeof(named));

	while ((letter = getopt_long(argc, argv, "", all, &index)) != -1) {
		switch (letter) {
		case 'n':
			parse_number(&numbers[index], optarg);
			break;
		case 'p':
			options.pattern = parse_name(optarg, pattern_names, COUNT(pattern_names));
			break;
		case 's':
			any_chosen = chosen[parse_name(optarg, scheme_names, SCHEME_COUNT)] = true;
			break;
		case 'P':
			if (!weft_profile_limits(optarg))
				errx(2, "unknown profile \"%s\"; see weft-shim --help", optarg);
			leaves_use_profile(weft_profile_limits(optarg));
			break;
		case 'v':
			svg_path = optarg;
			break;
		case 'l':
			lp_path = optarg;
			break;
		case 'j':
			json = true;
			break;
		case 'h':
			usage();
			exit(0);
		default:
			errx(2, "see --help");
		}
	}
	if (optind < argc)
		errx(2, "unexpected argument \"%s\"; see --help", argv[optind]);
}

static FILE *create(const char *path)
{
	FILE *file = path ? fopen(path, "w") : NULL;

	if (path && !file)
		err(2, "%s", path);
	return file;
}

static void finish(FILE *file, const char *path)
{
	if (ferror(file) || fclose(file))
		err(2, "%s", path);
}

int main(int argc, char **argv)
{
	struct run runs[SCHEME_COUNT];
	struct scenario scenario;
	size_t count = 0;
	FILE *svg, *lp;

	parse_arguments(argc, argv);
	svg = create(svg_path);
	lp = create(lp_path);

	scenario_build(&scenario, &options);
	for (int scheme = 0; scheme < SCHEME_COUNT; scheme++)
		if (chosen[scheme] || !any_chosen)
			runs[count++] = run_scheme(&scenario, scheme);

	(json ? write_json : write_table)(stdout, &scenario, runs, count);
	if (svg) {
		write_svg(svg, &scenario, runs, count);
		finish(svg, svg_path);
	}
	if (lp) {
		scenario_write_lp(&scenario, lp);
		finish(lp, lp_path);
	}

	while (count--)
		free(runs[count].moments);
	scenario_free(&scenario);
	return 0;
}
