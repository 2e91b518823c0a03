// SPDX-License-Identifier: GPL-2.0
/* Prints what pmcpin, perf_event and PAPI cost on this machine, as Markdown tables. */
#include <err.h>
#include <pmcpin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/machine.h"
#include "per_record.h"
#include "rows.h"

#define NR_CONTENDERS 3
#define CELL_WIDTH    25
#define CELL_SIZE     128

static const struct contender *contenders[NR_CONTENDERS] = { &with_pmcpin, &with_perf, &with_papi };
static struct cost costs[NR_CONTENDERS][NR_ROWS];
static char **keys;

static void format_operations(char *text, const struct cost *cost)
{
	const long *value = cost->value;

	snprintf(text, CELL_SIZE, "(%ld/%ld/%ld/%ld/%ld) %s%ld", value[RDPMCS], value[RDMSRS],
		 value[WRMSRS], value[CR4_READS], value[CR4_WRITES], cost->upper_bound ? "<" : "",
		 estimate_cycles(cost));
}

static void format_instructions(char *text, const struct cost *cost)
{
	snprintf(text, CELL_SIZE, "%s%ld", cost->upper_bound ? "<" : "", cost->value[INSTRUCTIONS]);
}

static void format_time(char *text, const struct cost *cost)
{
	snprintf(text, CELL_SIZE, "%.1f (%.1f)", (double)cost->value[MEDIAN] / CALLS_PER_RUN,
		 (double)cost->value[P99] / CALLS_PER_RUN);
}

static void print_table(const char *unit, void (*format)(char *text, const struct cost *cost))
{
	struct utsname system;

	uname(&system);
	printf("%s%s, Linux %s, %u events: %s\n\n", emulated() ? "Emulated " : "",
	       emulated() ? getenv("PMCPIN_TEST_MACHINE") : system.nodename, system.release,
	       nr_events, unit);
	printf("| %-33s |", "Operation");
	for (int i = 0; i < NR_CONTENDERS; i++)
		printf(" %*s |", CELL_WIDTH, contenders[i]->name);
	printf("\n|-----------------------------------|");
	for (int i = 0; i < NR_CONTENDERS; i++)
		printf("--------------------------:|");
	for (enum row row = 0; row < NR_ROWS; row++) {
		if (!row_is_chosen(row, keys))
			continue;
		printf("\n| %-33s |", row_name(row));
		for (int i = 0; i < NR_CONTENDERS; i++) {
			char text[CELL_SIZE] = "-";

			if (costs[i][row].valid)
				format(text, &costs[i][row]);
			printf(" %*s |", CELL_WIDTH, text);
		}
	}
	printf("\n\n");
}

/* Says once for each reason why a figure is missing. Returns the number of figures. */
static int explain_gaps(const char *name, const struct cost *column)
{
	const char *last = "";
	int nr = 0;

	for (enum row row = 0; row < NR_ROWS; row++) {
		nr += column[row].valid;
		if (!column[row].why_not[0] || !strcmp(last, column[row].why_not))
			continue;
		last = column[row].why_not;
		printf("%s: %s\n", name, last);
	}
	return nr;
}

int main(int argc, char **argv)
{
	struct per_record ours, perfs;
	struct pmcpin_error why;
	struct pmcpin_info info;
	int nr_figures = 0;

	keys = argv + 1;
	row_is_chosen(0, keys);
	if (pmcpin_info(&info, sizeof(info), &why)) {
		warnx("%s", why.text);
		if (why.reason == PMCPIN_REASON_NO_PMU)
			return 1;
		warnx("timing the bare reads on counters that perf opens");
		contenders[0] = &without_module;
	}
	fit_events(contenders[0]);
	for (int i = 0; i < NR_CONTENDERS; i++) {
		for (enum row row = 0; row < NR_ROWS; row++) {
			if (row_is_chosen(row, keys))
				costs[i][row] = measure_row(contenders[i], row);
		}
	}

	if (emulated()) {
		print_table("(rdpmc/rdmsr/wrmsr/CR4 reads/CR4 writes) and an estimate of cycles",
			    format_operations);
		print_prices();
		print_table("instructions", format_instructions);
	} else {
		print_table("TSC cycles for a call, median (p99) of the means of 100", format_time);
	}
	for (int i = 0; i < NR_CONTENDERS; i++)
		nr_figures += explain_gaps(contenders[i]->name, costs[i]);
	if (!*keys && emulated() && contenders[0] == &with_pmcpin && !info.pebs.reason)
		return !measure_per_record(&ours, &perfs);
	return !nr_figures;
}
