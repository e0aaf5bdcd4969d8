// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "tools/bench/sim/output.h"

#define COLUMNS 2
#define PLOT_WIDTH 400
#define PLOT_HEIGHT 150
#define MARGIN 45
#define BUSIEST TRACED_LINKS

static double load_at(const struct run *run, size_t tick, size_t trace)
{
	return trace == BUSIEST ? run->moments[tick].busiest : run->moments[tick].loads[trace];
}

static long height_of(double load, double top)
{
	return lround(PLOT_HEIGHT * (1 - load / top));
}

/* A trace has a point only where the load changes, which keeps the file small. */
static void draw_trace(FILE *file, const struct run *run, size_t trace, double top)
{
	long last = height_of(load_at(run, 0, trace), top);

	fprintf(file, "<path class='%s' d='M0 %ld", trace == BUSIEST ? "busiest" : "link", last);
	for (size_t tick = 1; tick < run->ticks; tick++) {
		long height = height_of(load_at(run, tick, trace), top);

		if (height != last)
			fprintf(file, "H%zuV%ld", tick * PLOT_WIDTH / run->ticks, height);
		last = height;
	}
	fprintf(file, "H%d'/>\n", PLOT_WIDTH);
}

static void draw_panel(FILE *file, const struct scenario *scenario, const struct run *run,
		       double top)
{
	fprintf(file, "<text y='-6' font-weight='bold'>%s</text>\n", scheme_names[run->scheme]);
	fprintf(file, "<rect width='%d' height='%d' fill='none' stroke='#999'/>\n", PLOT_WIDTH,
		PLOT_HEIGHT);
	for (int i = 0; i <= 2; i++) {
		fprintf(file, "<text x='-5' y='%ld' text-anchor='end'>%.0f%%</text>\n",
			height_of(top * i / 2, top) + 4, top * i * 50);
		fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>%g s</text>\n",
			PLOT_WIDTH * i / 2, PLOT_HEIGHT + 15, scenario->options.seconds * i / 2.0);
	}
	for (size_t trace = 0; trace <= BUSIEST; trace++)
		draw_trace(file, run, trace, top);
	fprintf(file, "<path class='bound' d='M0 %ldH%d'/>\n",
		height_of(scenario_lower_bound(scenario), top), PLOT_WIDTH);
}

void write_svg(FILE *file, const struct scenario *scenario, const struct run *runs, size_t count)
{
	size_t rows = (count + COLUMNS - 1) / COLUMNS;
	double top = 1;

	for (size_t i = 0; i < count; i++)
		for (size_t tick = 0; tick < runs[i].ticks; tick++)
			top = fmax(top, ceil(runs[i].moments[tick].busiest * 2) / 2);

	fprintf(file,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu'"
		" font-family='sans-serif' font-size='12'>\n"
		"<style>path{fill:none}.link{stroke:#4a7fb5;opacity:.4}"
		".busiest{stroke:#c0392b;stroke-width:2}.bound{stroke:#000;stroke-dasharray:4}</style>\n"
		"<rect width='100%%' height='100%%' fill='#fff'/>\n"
		"<text x='%d' y='18'>Offered load, %u leaves x %u spines. Red: the busiest link."
		" Blue: the %d links that ECMP loads most. Dashed: the lower bound.</text>\n",
		COLUMNS * (PLOT_WIDTH + MARGIN) + MARGIN, rows * (PLOT_HEIGHT + MARGIN) + MARGIN,
		MARGIN, scenario->options.leaves, scenario->options.spines, TRACED_LINKS);
	for (size_t i = 0; i < count; i++) {
		fprintf(file, "<g transform='translate(%zu %zu)'>\n",
			MARGIN + i % COLUMNS * (PLOT_WIDTH + MARGIN),
			MARGIN + i / COLUMNS * (PLOT_HEIGHT + MARGIN));
		draw_panel(file, scenario, &runs[i], top);
		fputs("</g>\n", file);
	}
	fputs("</svg>\n", file);
}
