// SPDX-License-Identifier: MIT
/* pmcpin diff: compare two results of stat, two recordings or two traces, as a gate in CI. */
#include <sys/stat.h>
#include <unistd.h>

#include "diff/kinds.h"
#include "diff/tails.h"
#include "util/output.h"
#include "subcommands.h"

#define EXIT_REGRESSION 1

/* clang-format off */
static const char help[] =
	"usage: pmcpin diff [OPTION...] OLD-FILE NEW-FILE\n"
	"       pmcpin diff [OPTION...] FILE\n"
	"\n"
	"Compare two results of pmcpin stat --json. A count that has risen by more than\n"
	"its tolerance is a regression. One of the files may be -, for standard input.\n"
	"A FILE of stat --vs has both results.\n"
	"\n"
	"Or compare the percentiles of two recordings, logs or traces, by label or by\n"
	"region. A regression is then a rise beyond the tolerance that the confidence\n"
	"interval supports. If -t names percentiles, only those decide; otherwise all do\n"
	"that have 10 samples beyond them.\n"
	"\n"
	"  -t, --tolerance=[WHAT=]N[%]\n"
	"                         allow a change of N, or of N per cent of the old value;\n"
	"                         given both, the wider holds (default 0). WHAT is an\n"
	"                         event, or COLUMN:pN@NAME, or any of its three parts;\n"
	"                         NAME is a region or a label\n"
	"  -e, --event=EVENT      compare only this event or column; it may be repeated\n"
	METRIC_OPTION_HELP
	"      --higher=COLUMN    a fall is the regression, as of IPC or a throughput\n"
	"      --lower=COLUMN     a rise is, as of a miss ratio or your own formula\n"
	"  -s, --status=N         the exit status N is normal for the command; any other\n"
	"                         but 0 is a failure, and not comparable\n"
	"  -g, --group=COLUMN     take the labels from this column (default label, or\n"
	"                         else region)\n"
	"      --region=NAME      compare only this region; it may be repeated\n"
	"      --label=NAME       the same for a label\n"
	"      --pool             compare all samples together, and no label by itself\n"
	"      --warm-up=N        leave out each thread's first N samples of each region\n"
	"      --clean            leave out the samples that are, or may be, disturbed\n"
	"      --partial          compare what is left, although samples were lost or\n"
	"                         cells are empty\n"
	"      --strict           a rise that the samples do not prove is trouble\n"
	"      --decimal=MARK     . or , starts a fraction, where a file leaves it open\n"
	"  -j, --json             write JSON\n"
	"      --html             write one page, with the percentile curves overlaid\n"
	"  -o, --output=FILE      write to FILE, not to standard output\n"
	"  -h, --help             show this\n"
	"\n"
	"The exit status is 0 without a regression, 1 with one, and 2 for trouble or for\n"
	"files that are not comparable.\n"
	"\n"
	"Examples:\n"
	"  pmcpin diff -e instructions -t 0.1% old.json new.json\n"
	"  pmcpin diff -t 1% -t 500 -t cycles=5% old.json new.json\n"
	"  pmcpin diff -M IPC -e IPC -t 2% old.json new.json\n"
	"  pmcpin diff -t cycles:p50=2% -t cycles:p99.9=5% old.csv new.csv\n"
	"  pmcpin diff --warm-up 1000 -t tsc_ticks:p99@parse=10% old.trace new.trace\n";
/* clang-format on */

struct request {
	struct tails tails; /* with the tolerances and the columns, for results too */
	struct comparison comparison;
	char *paths[NR_SIDES];
	bool has_one_file, json, html;
	const char *output_name, *not_for_results, *only_for_results;
	struct output output;
	struct direction {
		const char *metric;
		bool higher;
	} *directions;
	unsigned int nr_directions;
};

static void take_tails_option(struct request *request)
{
	struct tails *tails = &request->tails;

	request->not_for_results = option_name;
	if (option_is("region") || option_is("label"))
		*APPEND(tails->groups, tails->nr_groups) = optarg;
	else if (option_is("group"))
		tails->group_by = optarg;
	else if (option_is("strict"))
		tails->strict = true;
	else if (option_is("pool"))
		tails->pool = true;
	else if (option_is("warm-up"))
		tails->warm_up = parse_number(optarg, 0, UINT32_MAX);
	else if (option_is("clean"))
		tails->clean = true;
	else if (option_is("partial"))
		tails->partial = true;
	else if (option_is("html"))
		request->html = true;
	else if (option_is("decimal") && (strlen(optarg) != 1 || !strchr(".,", *optarg)))
		usage_error("--decimal takes . or , and not '%s'", printable(optarg));
	else
		tails->decimal_mark = *optarg;
}

static void parse_options(struct request *request, int argc, char **argv)
{
	struct tails *tails = &request->tails;

	while (next_option(argc, argv, help)) {
		if (option_is("tolerance")) {
			refuse_joined_tolerances(optarg);
			*APPEND(tails->tolerances, tails->nr_tolerances) = optarg;
		} else if (option_is("event")) {
			*APPEND(tails->columns, tails->nr_columns) = optarg;
		} else if (option_is("metrics")) {
			add_metric_option(&tails->metrics, optarg);
		} else if (option_is("higher") || option_is("lower")) {
			*APPEND(request->directions, request->nr_directions) =
				(struct direction){ optarg, option_is("higher") };
		} else if (option_is("status")) {
			request->comparison.status = parse_number(optarg, 0, UINT8_MAX);
			request->only_for_results = option_name;
		} else if (option_is("json")) {
			request->json = true;
		} else if (option_is("output")) {
			request->output_name = optarg;
		} else {
			take_tails_option(request);
		}
	}
	if (request->json && request->html)
		usage_error("give only one of --json and --html");
	if (argc - optind != 1 && argc - optind != 2)
		usage_error("diff takes two files, not %d", argc - optind);
	request->paths[OLD] = argv[optind];
	request->paths[NEW] = argv[argc - 1];
	request->has_one_file = argc - optind == 1;
	if (!request->has_one_file && !strcmp(argv[optind], "-") && !strcmp(argv[optind + 1], "-"))
		usage_error("only one of the files can be standard input");
}

static void check_output(const char *output, char **paths)
{
	struct stat written, file;

	if (!strcmp(output, "-"))
		return;
	if (is_trace(output) && (stat(output, &file) || !S_ISDIR(file.st_mode)))
		die("the comparison would replace a ring, or pass for one; give -o another name");
	for (int i = 0; i < 2 * NR_SIDES && !stat(output, &written); i++) {
		AUTO_FREE char *path =
			format_text("%s%s", strcmp(paths[i / 2], "-") ? paths[i / 2] : "/dev/stdin",
				    i % 2 ? ".json" : "");

		if (!stat(path, &file) && S_ISREG(file.st_mode) && file.st_dev == written.st_dev &&
		    file.st_ino == written.st_ino)
			die("the comparison would replace %s, which it reads; give -o another name",
			    printable(output));
	}
}

static void direct_metrics(const struct request *request, const struct dataset *dataset)
{
	for (unsigned int i = 0; i < request->nr_directions && !dataset->sources->unusable; i++) {
		const struct direction *direction = &request->directions[i];
		struct column *column = find_column(dataset, direction->metric);

		if (!column || !column->derived)
			usage_error("--higher and --lower take a metric of -M, not '%s'",
				    printable(direction->metric));
		column->higher_is_better = direction->higher;
		column->undirected = false;
	}
	for (struct column *column = NULL; next_column(dataset, &column);) {
		if (column->undirected)
			refuse_undirected(column);
	}
}

/* A file may have metrics among its columns, as what report --csv writes does. */
static void direct_columns(const struct request *request, const struct dataset *dataset)
{
	for (struct column *column = NULL; next_column(dataset, &column);) {
		bool self = !strncmp(column->name, SELF_PREFIX, strlen(SELF_PREFIX));
		const char *name = column->name + (self ? strlen(SELF_PREFIX) : 0);

		if (!column->derived && !column->encoding && column->role == MEASURE &&
		    is_builtin(name)) {
			column->derived = true;
			column->higher_is_better = is_better_higher(name);
			column->undirected = !has_direction(name);
		}
		for (unsigned int i = 0; i < request->nr_directions; i++) {
			const struct direction *direction = &request->directions[i];

			if (!strcasecmp(direction->metric, name) ||
			    !strcasecmp(direction->metric, column->name)) {
				column->higher_is_better = direction->higher;
				column->undirected = false;
			}
		}
	}
}

static int conclude_diff(bool written, enum verdict verdict, const struct problems *problems)
{
	for (unsigned int i = 0; i < problems->nr; i++) {
		AUTO_FREE char *text = printable(problems->list[i].text);

		complain("not comparable: %s", text);
	}
	if (!written || verdict == NOT_COMPARABLE)
		return EXIT_TROUBLE;
	return verdict == REGRESSED ? EXIT_REGRESSION : EXIT_SUCCESS;
}

static void print_results(FILE *file, const void *data)
{
	const struct request *request = data;

	if (request->json) {
		struct json_object *document = new_document(DIFF_VERSION);

		put_changes(document, &request->comparison);
		print_document(file, document);
	} else if (request->comparison.verdict != NOT_COMPARABLE) {
		print_changes(file, &request->comparison);
	}
}

/* Every result has the elapsed time, but it is gated only where it is an event, or is named. */
static void take_time(struct comparison *comparison, bool has_one_file)
{
	bool chosen = false, named = false, counted = find_column(&comparison->old, ELAPSED);

	for (unsigned int i = 0; i < comparison->nr_chosen; i++)
		chosen |= !strcasecmp(comparison->chosen[i], ELAPSED);
	for (unsigned int i = 0; i < comparison->nr_tolerances; i++)
		named |= !strcasecmp(comparison->tolerances[i].event ?: "", ELAPSED);
	if (named && !chosen && comparison->nr_chosen && (has_one_file || !counted))
		*APPEND(comparison->chosen, comparison->nr_chosen) = ELAPSED;
	if (named || chosen) {
		add_elapsed(&comparison->old);
		add_elapsed(&comparison->new);
	} else if (has_one_file && (!counted || comparison->nr_chosen)) {
		add_problem(&comparison->notes, "time", "to gate it, add -t " ELAPSED "=5%",
			    "the elapsed time is not gated");
	}
}

static int diff_results(struct request *request, char **paths)
{
	struct comparison *comparison = &request->comparison;
	const struct tails *asked = &request->tails;

	if (request->not_for_results)
		usage_error("--%s applies to recordings and traces, not to results of stat",
			    request->not_for_results);
	for (unsigned int i = 0; i < asked->nr_tolerances; i++)
		*APPEND(comparison->tolerances, comparison->nr_tolerances) =
			parse_tolerance(asked->tolerances[i]);
	comparison->chosen = asked->columns;
	comparison->nr_chosen = asked->nr_columns;
	if (request->has_one_file)
		load_both_results(&comparison->old, &comparison->new, paths[OLD]);
	for (int i = 0; i < NR_SIDES; i++) {
		struct dataset *dataset = i == OLD ? &comparison->old : &comparison->new;

		if (!request->has_one_file)
			load_result(dataset, paths[i]);
		add_metrics(dataset, &asked->metrics);
		direct_metrics(request, dataset);
	}
	take_time(comparison, request->has_one_file);
	compare(comparison);
	return conclude_diff(print_output(&request->output, print_results, request),
			     comparison->verdict, &comparison->problems);
}

static int diff_tails(struct request *request, char **paths)
{
	struct tails *tails = &request->tails;
	typeof(tails_as_text) *print = request->html ? tails_as_html : tails_as_text;
	bool written;

	if (request->has_one_file)
		usage_error("diff takes two files, or one result of stat --vs");
	if (request->only_for_results)
		usage_error("--%s applies only to results of stat", request->only_for_results);
	if (tails->of_traces && tails->pool)
		usage_error("--pool does not apply to traces, whose regions may nest");
	if (tails->group_by && tails->pool)
		usage_error("give only one of --group and --pool");
	load_sides(tails, paths);
	for (unsigned int i = 0; i < request->nr_directions; i++)
		check_column(tails, request->directions[i].metric);
	for (int i = 0; i < NR_SIDES; i++)
		direct_columns(request, &tails->sides[i].dataset);
	compare_tails(tails);
	written = print_output(&request->output, request->json ? tails_as_json : print, tails);
	if (request->html && strcmp(request->output_name, "-") != 0)
		verdict_as_text(stderr, tails);
	return conclude_diff(written, tails->verdict, &tails->problems);
}

int diff_main(int argc, char **argv)
{
	static struct request request = { .output_name = "-" };
	enum kind kind;

	parse_options(&request, argc, argv);
	check_output(request.output_name, request.paths);
	prepare_output(&request.output, request.output_name);
	kind = kind_of_both(request.paths);
	request.tails.of_traces = kind == TRACES;
	return (kind == RESULTS ? diff_results : diff_tails)(&request, request.paths);
}
