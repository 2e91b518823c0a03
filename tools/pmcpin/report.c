// SPDX-License-Identifier: MIT
/* pmcpin report: what a recording shows. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "data/derived.h"
#include "profile/profile.h"
#include "report/formats.h"
#include "report/regions.h"
#include "util/output.h"
#include "util/text.h"
#include "subcommands.h"

#define DEFAULT_WORST 10
#define MAX_WORST     10000

/* clang-format off */
static const char help[] =
	"usage: pmcpin report [OPTION...] FILE... | DIR\n"
	"\n"
	"Show what the recorder's CSV files hold, taken together: the samples that took a\n"
	"slow path, those that the kernel disturbed, and exact percentiles. A FILE may be\n"
	"-, for standard input. Other CSV files will do, and logs of one number a line.\n"
	"\n"
	"For the DIR of pmcpin trace or PMCPIN_TRACE, or one ring in it, show the tree of\n"
	"regions, their percentiles, which one did a slow message's extra work, and which\n"
	"were open at the end.\n"
	"\n"
	"For one file of pmcpin record, show each event's hot functions, lines and data.\n"
	"Only --worst (the rows of each table), --symfs, --json, --html, --folded,\n"
	"--event and --output apply then.\n"
	"\n"
	"  -b, --by=COLUMN        the column for the histogram, the worst samples, the\n"
	"                         tail and the groups (default tsc_ticks)\n"
	"  -n, --worst=N          show the N worst samples and snapshots (default 10)\n"
	"  -g, --group=COLUMN     group by this column (default label, or else tag)\n"
	METRIC_OPTION_HELP
	"      --slow-by=COLUMN   the column that shows a slow path (default instructions)\n"
	"      --slow-above=N     samples above N in it are slow (default: those above a\n"
	"                         gap in its highest per cent)\n"
	"      --region=NAME      look for slow passes only in this region, and show its\n"
	"                         histogram and its worst passes\n"
	"      --span=FROM:TO     the time from one region's begin to another's end, by\n"
	"                         tag; may be repeated\n"
	"      --decimal=MARK     . or , starts a fraction, where a file leaves it open\n"
	"      --symfs=FOLDER     look for the programs that ran under FOLDER, not under /\n"
	"  -j, --json             write JSON\n"
	"      --html             write one self-contained page, with charts\n"
	"      --svg=CHART        write one chart: timeline, percentiles or histograms\n"
	"      --hgrm             write HdrHistogram's percentile text, for the column of\n"
	"                         --by; of a trace, for the passes of --region\n"
	"      --folded           write the samples of pmcpin record as stacks of inlined\n"
	"                         functions, for flamegraph.pl\n"
	"  -e, --event=EVENT      the event for --folded, if several were sampled\n"
	"      --brstack          write each snapshot of branches as a line of\n"
	"                         perf script -F brstack\n"
	"      --csv              write a row for each pass through a region\n"
	"      --perfetto         write each pass as a trace event, for Perfetto\n"
	"  -o, --output=FILE      write to FILE, not to standard output\n"
	"  -h, --help             show this\n"
	"\n"
	"Examples:\n"
	"  pmcpin report samples.csv\n"
	"  pmcpin report --span parse:send /dev/shm/trace\n"
	"  pmcpin report -n 25 pmcpin.data\n"
	"  pmcpin report --folded pmcpin.data | flamegraph.pl >flames.svg\n"
	"  pmcpin report --html -o report.html samples.csv\n"
	"  pmcpin report --by cycles --group thread monday.csv tuesday.csv\n";
/* clang-format on */

typedef void format_t(FILE *file, const struct analysis *analysis);

struct request {
	struct choices choices;
	format_t *format; /* NULL for --folded, which only a profile has */
	struct metrics metrics;
	const char *output_name, *event;
	struct output output;
	bool is_chart;
	char decimal_mark;
	void (*export)(FILE *file, const void *trace);
	/* The name of such an option, if one was given. */
	const char *not_for_profile, *not_for_trace, *not_for_export, *only_for_trace;
};

static void choose_format(struct request *request, format_t *format)
{
	if (request->format != report_as_text && request->format != format)
		usage_error("give only one of --json, --html, --svg, --hgrm, --folded, --brstack");
	request->format = format;
}

static format_t *chart_called(const char *name)
{
	if (!strcmp(name, "timeline"))
		return draw_timeline;
	if (!strcmp(name, "percentiles"))
		return draw_percentiles;
	if (!strcmp(name, "histograms"))
		return draw_histograms;
	usage_error("--svg takes timeline, percentiles or histograms, not '%s'", printable(name));
}

static void take_csv_option(struct request *request)
{
	struct choices *choices = &request->choices;

	request->not_for_profile = option_name;
	if (option_is("group") || option_is("decimal") || option_is("svg") || option_is("brstack"))
		request->not_for_trace = option_name;
	if (option_is("by")) {
		choices->by = optarg;
	} else if (option_is("group")) {
		choices->group = optarg;
	} else if (option_is("metrics")) {
		add_metric_option(&request->metrics, optarg);
	} else if (option_is("slow-by")) {
		choices->slow_by = optarg;
	} else if (option_is("slow-above")) {
		if (read_number(optarg, &choices->slow_above) > FRACTION || strchr(optarg, ','))
			usage_error("--slow-above takes a number such as 1200 or 12.5, not '%s'",
				    printable(optarg));
		choices->has_slow_above = true;
	} else if (option_is("decimal")) {
		if (strlen(optarg) != 1 || !strchr(".,", *optarg))
			usage_error("--decimal takes . or , and not '%s'", printable(optarg));
		request->decimal_mark = *optarg;
	} else if (option_is("hgrm")) {
		choose_format(request, report_as_hgrm);
	} else if (option_is("svg")) {
		choose_format(request, chart_called(optarg));
		request->is_chart = true;
	} else if (option_is("brstack")) {
		choose_format(request, report_as_brstack);
	}
}

static void take_trace_option(struct request *request)
{
	struct choices *choices = &request->choices;
	typeof(request->export) export = option_is("csv") ? trace_as_csv : trace_as_perfetto;

	request->only_for_trace = option_name;
	if (option_is("region"))
		choices->region = optarg;
	else if (option_is("span") && !strchr(optarg, ':'))
		usage_error("--span takes two regions, such as parse:send, not '%s'",
			    printable(optarg));
	else if (option_is("span"))
		*APPEND(choices->spans, choices->nr_spans) = optarg;
	else if (request->export && request->export != export)
		usage_error("give only one of --csv and --perfetto");
	else
		request->export = export;
}

static void parse_options(struct request *request, int argc, char **argv)
{
	while (next_option(argc, argv, help)) {
		bool exports = option_is("csv") || option_is("perfetto");

		if (!exports && !option_is("output") && !option_is("metrics"))
			request->not_for_export = option_name;
		if (exports || option_is("region") || option_is("span"))
			take_trace_option(request);
		else if (option_is("worst"))
			request->choices.nr_worst = parse_number(optarg, 0, MAX_WORST);
		else if (option_is("json"))
			choose_format(request, report_as_json);
		else if (option_is("html"))
			choose_format(request, report_as_html);
		else if (option_is("folded"))
			choose_format(request, NULL);
		else if (option_is("event"))
			request->event = optarg;
		else if (option_is("symfs"))
			request->choices.symfs = optarg;
		else if (option_is("output"))
			request->output_name = optarg;
		else
			take_csv_option(request);
	}
	if (optind == argc)
		usage_error("no file given");
	if (request->event && request->format)
		usage_error("--event chooses the samples for --folded; add that, or leave it out");
}

static bool is_same_file(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void check_paths(char **paths, int nr, const char *output)
{
	struct groups files;

	init_groups(&files, 3);
	for (int i = 0; i < nr; i++) {
		AUTO_FREE char *description = format_text("%s.json", paths[i]);
		const char *path = strcmp(paths[i], "-") ? paths[i] : "/dev/stdin";
		uint64_t keys[3] = {};
		struct stat file;

		if (is_same_file(output, path) || is_same_file(output, description))
			die("the report would replace %s, which it reads; give -o another name",
			    printable(output));
		/* A regular file is known by its inode, and any other by its path. */
		if (!stat(path, &file) && S_ISREG(file.st_mode)) {
			keys[0] = file.st_dev;
			keys[1] = file.st_ino;
		} else {
			keys[2] = 1 + text_value(key_column(&files, 2), paths[i]);
		}
		if (add_to_group(&files, keys, 1) != (uint32_t)i)
			die("%s is given twice, and would count twice; give it once",
			    printable(paths[i]));
	}
	free_groups(&files);
}

/* The notes are in the report too, but only text on standard output is sure to be read. */
static void repeat_note(const struct request *request, const char *severity, const char *text)
{
	AUTO_FREE char *shown = printable(text);

	if (request->format != report_as_text || request->export ||
	    request->output.fd != STDOUT_FILENO)
		complain("%s: %s", severity, shown);
}

static void report_profile(FILE *file, const struct request *request, const char *path)
{
	static struct profile profile;

	if (request->not_for_profile)
		usage_error("--%s does not apply to a file of pmcpin record",
			    request->not_for_profile);
	profile.nr_shown = request->choices.nr_worst;
	profile.symbolizer.root = request->choices.symfs;
	load_profile(&profile, path);
	for (unsigned int i = 0; i < profile.problems.nr; i++)
		repeat_note(request, "warning", profile.problems.list[i].text);
	for (unsigned int i = 0; !request->format && i < profile.notes.nr; i++)
		repeat_note(request, "note", profile.notes.list[i].text);
	if (!request->format)
		profile_as_folded(file, &profile, request->event);
	else if (request->format == report_as_json)
		profile_as_json(file, &profile);
	else
		print_profile(file, &profile, request->format == report_as_html);
}

static void report_recordings(FILE *file, const struct request *request, char **paths, int nr)
{
	static struct analysis analysis;

	for (int i = 0; nr > 1 && i < nr; i++) {
		if (is_profile(paths[i]))
			die("%s is from pmcpin record, and cannot be merged; give it alone",
			    printable(paths[i]));
	}
	analysis.dataset.decimal_mark = request->decimal_mark;
	load_recordings(&analysis.dataset, paths, nr);
	if (!request->format)
		usage_error("--folded applies only to a file of pmcpin record");
	add_metrics(&analysis.dataset, &request->metrics);
	analyze(&analysis, &request->choices);
	if (request->is_chart && !analysis.by)
		die("there are no numbers to draw; keep a column such as tsc_ticks");
	if (!request->is_chart && request->format != report_as_brstack &&
	    request->format != report_as_hgrm)
		find_branches(&analysis, &request->choices);

	for (unsigned int i = 0; i < analysis.dataset.nr_notes; i++)
		repeat_note(request, "note", analysis.dataset.notes[i]);
	if (request->format == report_as_brstack && !analysis.dataset.snapshots.recorded)
		die("there are no branches; record them with %s, and keep FILE.json beside FILE",
		    "pmcpin_recorder_add_branches()");
	request->format(file, &analysis);
}

static bool is_of_trace(const struct request *request, char **paths, int nr)
{
	bool found = false;

	for (int i = 0; i < nr; i++) {
		found = is_trace(paths[i]);
		if (found && nr > 1)
			die("%s is a trace, and cannot be merged; give one folder of rings",
			    printable(paths[i]));
	}
	if (!found && (request->only_for_trace || nr == 1) && strcmp(*paths, "-") != 0 &&
	    access(*paths, F_OK))
		die("cannot read %s: %s; check the path", printable(*paths), strerror(errno));
	if (!found && request->only_for_trace)
		usage_error("--%s applies only to a folder of rings", request->only_for_trace);
	if (found && request->not_for_trace)
		usage_error("--%s does not apply to a trace, but to what --csv makes of it",
			    request->not_for_trace);
	if (found && !request->format)
		usage_error("--folded applies only to a file of pmcpin record");
	if (found && request->format == report_as_hgrm &&
	    (!request->choices.region || request->choices.nr_spans))
		usage_error("--hgrm is of one region's passes; give --region, and no --span");
	if (request->export && request->not_for_export)
		usage_error("--%s does not go with --csv or --perfetto, which write every pass",
			    request->not_for_export);
	return found;
}

/* Returns the trace if it has yet to be exported. */
static const struct trace *report_trace(FILE *file, const struct request *request, const char *path)
{
	static struct trace_report report;
	struct dataset *dataset = &report.whole.dataset;

	if (request->output.path && is_trace(request->output.path))
		die("the report would replace a ring, or pass for one; give -o another name");
	load_trace(&report.trace, dataset, path);
	add_trace_metrics(dataset, path, &request->metrics, true);
	if (request->export == trace_as_perfetto && !dataset->tsc_hz)
		die("the rings do not give the TSC's rate, which times need; use --csv");
	if (!request->export)
		analyze_trace(&report, &request->choices);
	for (unsigned int i = 0; i < dataset->nr_notes; i++)
		repeat_note(request, "note", dataset->notes[i]);
	if (request->export)
		return &report.trace;
	if (request->format == report_as_text)
		trace_as_text(file, &report);
	else if (request->format == report_as_hgrm)
		report_as_hgrm(file, &report.regions[report.chosen]);
	else
		(request->format == report_as_json ? trace_as_json : trace_as_html)(file, &report);
	return NULL;
}

int report_main(int argc, char **argv)
{
	struct request request = { { .nr_worst = DEFAULT_WORST },
				   report_as_text,
				   .output_name = "-" };
	const struct trace *trace = NULL;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *file;

	parse_options(&request, argc, argv);
	check_paths(argv + optind, argc - optind, request.output_name);
	prepare_output(&request.output, request.output_name);

	file = must(open_memstream(&text, &size));
	if (is_of_trace(&request, argv + optind, argc - optind))
		trace = report_trace(file, &request, argv[optind]);
	else if (argc - optind == 1 && is_profile(argv[optind]))
		report_profile(file, &request, argv[optind]);
	else
		report_recordings(file, &request, argv + optind, argc - optind);
	if (ferror(file) || fclose(file))
		must(NULL);
	if (trace)
		return print_output(&request.output, request.export, trace) ? EXIT_SUCCESS :
									      EXIT_TROUBLE;
	return write_output(&request.output, text, size) ? EXIT_SUCCESS : EXIT_TROUBLE;
}
