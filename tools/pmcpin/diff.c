// SPDX-License-Identifier: MIT
/* pmcpin diff: compare two results of stat, as a gate in CI. */
#include <math.h>
#include <string.h>

#include "data/comparison.h"
#include "util/table.h"
#include "util/text.h"
#include "subcommands.h"

#define DIFF_VERSION	1
#define EXIT_REGRESSION 1

static const char help[] =
	"usage: pmcpin diff [OPTION...] OLD.json NEW.json\n"
	"\n"
	"Compare two results of pmcpin stat --json. A count that has risen by more than\n"
	"its tolerance is a regression. One of the files may be -, for standard input.\n"
	"\n"
	"  -t, --tolerance=[EVENT=]N[%]\n"
	"                         allow a change of N, or of N per cent of the old count;\n"
	"                         given both, the wider holds; an event's own tolerances\n"
	"                         replace the others (default 0)\n"
	"  -e, --event=EVENT      compare only this event; it may be repeated\n"
	"  -s, --status=N         the exit status N is normal for the command; any other\n"
	"                         but 0 is a failure, and not comparable\n"
	"  -j, --json             write JSON\n"
	"  -h, --help             show this\n"
	"\n"
	"The exit status is 0 without a regression, 1 with one, and 2 for trouble or for\n"
	"results that are not comparable.\n"
	"\n"
	"Examples:\n"
	"  pmcpin diff -e instructions -t 0.1% old.json new.json\n"
	"  pmcpin diff -t 1% -t 500 -t cycles=5% old.json new.json\n";

static const char *const verdicts[] = {
	[WITHIN] = "within",
	[IMPROVED] = "improved",
	[REGRESSED] = "regressed",
	[NOT_COMPARABLE] = "not-comparable",
};

static uint64_t distance(const struct change *change)
{
	return change->new > change->old ? change->new - change->old : change->old - change->new;
}

/* Infinite for a rise from zero. */
static double per_cent(const struct change *change)
{
	double size = distance(change) ? 100 * (double)distance(change) / (double)change->old : 0;

	return change->new < change->old ? -size : size;
}

static void print_changes(const struct comparison *comparison)
{
	struct table table = {};

	table_layout(&table, "%-*s %17s %17s %15s %10s %13s  %s");
	table_cells(&table, STRINGS("event", "old", "new", "change", "", "allowed", "verdict"));
	for (unsigned int i = 0; i < comparison->nr_changes; i++) {
		const struct change *change = &comparison->changes[i];

		table_cell(&table, change->unit ? "%s (%s)" : "%s", change->name, change->unit);
		table_number(&table, change->old);
		table_number(&table, change->new);
		table_cell(&table, "%c%s", change->new < change->old ? '-' : '+',
			   with_commas(distance(change)).text);
		if (isfinite(per_cent(change)))
			table_cell(&table, "%+.3f%%", per_cent(change));
		else
			table_cells(&table, STRINGS(""));
		table_cells(&table,
			    STRINGS(with_commas(change->allowed).text, verdicts[change->verdict]));
	}
	table_print(stdout, &table);
	for (unsigned int i = 0; i < comparison->notes.nr; i++)
		printf("note: %s\n", comparison->notes.list[i].text);
}

static void print_changes_as_json(const struct comparison *comparison)
{
	struct json_object *document = new_document(DIFF_VERSION), *array;

	put_text(document, "verdict", verdicts[comparison->verdict]);
	array = put_array(document, "counters");
	for (unsigned int i = 0; i < comparison->nr_changes; i++) {
		const struct change *change = &comparison->changes[i];
		struct json_object *object = put_object(array, NULL);

		put_text(object, "name", change->name);
		put_text(object, "unit", change->unit);
		put_number(object, "old", change->old);
		put_number(object, "new", change->new);
		put_real(object, "percent", per_cent(change), 6);
		put_number(object, "allowed", change->allowed);
		put_text(object, "verdict", verdicts[change->verdict]);
	}
	put_problems(document, "problems", &comparison->problems);
	put_problems(document, "notes", &comparison->notes);
	print_document(stdout, document);
}

int diff_main(int argc, char **argv)
{
	static struct comparison comparison;
	bool json = false;

	while (next_option(argc, argv, help)) {
		if (option_is("tolerance"))
			*APPEND(comparison.tolerances, comparison.nr_tolerances) =
				parse_tolerance(optarg);
		else if (option_is("event"))
			*APPEND(comparison.chosen, comparison.nr_chosen) = optarg;
		else if (option_is("status"))
			comparison.status = parse_number(optarg, 0, UINT8_MAX);
		else if (option_is("json"))
			json = true;
	}
	if (argc - optind != 2)
		usage_error("diff takes two files, not %d", argc - optind);
	if (!strcmp(argv[optind], "-") && !strcmp(argv[optind + 1], "-"))
		usage_error("only one of the files can be standard input");

	load_result(&comparison.old, argv[optind]);
	load_result(&comparison.new, argv[optind + 1]);
	compare(&comparison);

	if (json)
		print_changes_as_json(&comparison);
	else if (comparison.verdict != NOT_COMPARABLE)
		print_changes(&comparison);
	for (unsigned int i = 0; i < comparison.problems.nr; i++)
		complain("not comparable: %s", comparison.problems.list[i].text);
	if (comparison.verdict == NOT_COMPARABLE)
		return EXIT_TROUBLE;
	return comparison.verdict == REGRESSED ? EXIT_REGRESSION : EXIT_SUCCESS;
}
