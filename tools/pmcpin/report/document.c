// SPDX-License-Identifier: MIT
/* A report for people: as text, or as one HTML page that loads nothing and runs no script. */
#include <string.h>

#include "util/text.h"
#include "formats.h"
#include "plot.h"

#define MAX_SOURCES_NAMED 8

static const char head[] =
	"<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
	"<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
	"<meta http-equiv='Content-Security-Policy'\n"
	"      content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<style>\n"
	"body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #fff;\n"
	"       max-width: 1040px; margin: 32px auto; padding: 0 20px }\n"
	"h1 { font-size: 26px; margin: 0 }\n"
	"h2 { font-size: 18px; margin: 36px 0 8px; overflow-wrap: anywhere }\n"
	"p { margin: 6px 0; overflow-wrap: anywhere }\n"
	"header p, small { color: #616e7c; font-size: 14px }\n"
	"aside p { background: #fff7e0; padding: 8px 12px; border-radius: 6px }\n"
	"ul { display: flex; flex-wrap: wrap; gap: 12px; margin: 20px 0 16px; padding: 0 }\n"
	"li { flex: 1 1 auto; list-style: none; background: #f5f7fa; padding: 10px 14px;\n"
	"     border-top: 4px solid; border-radius: 4px; overflow-wrap: anywhere }\n"
	"li b { display: block; font-size: min(24px, 5vw); line-height: 1.3; white-space: nowrap }\n"
	"svg { width: 100%; height: auto; margin-top: 12px }\n"
	"div { overflow-x: auto }\n"
	"table { border-collapse: collapse; min-width: 100%; font-size: 13px;\n"
	"        font-variant-numeric: tabular-nums }\n"
	"th, td { padding: 4px 8px; text-align: right; white-space: pre; unicode-bidi: isolate;\n"
	"         border-bottom: 1px solid #e4e7eb }\n"
	"th { color: #616e7c; font-weight: 600; border-color: #9aa5b1 }\n"
	"tr:hover td { background: #f5f7fa }\n"
	".words { text-align: left }\n"
	"</style>\n";

/* Such as "1,200 samples". */
static struct short_text in_samples(uint32_t nr)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%.13s sample%s", with_commas(nr).text,
		 plural(nr));
	return result;
}

void print_backend(const struct printer *printer, const struct source *source, char *whose)
{
	char *text = format_text("Back end");

	if (whose)
		append(&text, " of ", "%s", whose);
	append(&text, ": ", "%s", source->recorded_by);
	if (*source->recorded_why)
		append(&text, " ", "(%s)", source->recorded_why);
	print_section(printer, NULL, text, NULL);
	free(whose);
}

/* Of many files, only for the first that has each back end. */
static void print_backends(const struct printer *printer)
{
	const struct dataset *dataset = &printer->analysis->dataset;
	const char *shown[MAX_SOURCES_NAMED];
	unsigned int nr_shown = 0;

	for (unsigned int i = 0; i < dataset->nr_sources && nr_shown < ARRAY_SIZE(shown); i++) {
		const struct source *source = &dataset->sources[i];
		bool is_new = source->described;

		for (unsigned int j = 0;
		     is_new && dataset->nr_sources > MAX_SOURCES_NAMED && j < nr_shown; j++)
			is_new = strcmp(shown[j], source->recorded_by) != 0;
		if (!is_new)
			continue;
		shown[nr_shown++] = source->recorded_by;
		print_backend(printer, source,
			      dataset->nr_sources > 1 ? format_text("%s", source->name) : NULL);
	}
}

void append_node(char **text, const struct source *source)
{
	uint64_t tsc_hz = machine_number(&source->machine, TSC_HZ);
	char *const *facts = source->machine.facts;

	if (facts[HOST_NAME])
		append(text, " from ", "%s%s", facts[HOST_NAME],
		       strcmp(facts[HYPERVISOR] ?: "", "true") ? "" : " (a guest)");
	if (facts[CPU_NAME])
		append(text, ", ", "%s", facts[CPU_NAME]);
	if (facts[KERNEL_RELEASE])
		append(text, ", ", "Linux %s", facts[KERNEL_RELEASE]);
	if (tsc_hz)
		append(text, ", ", "TSC at %.3f GHz", (double)tsc_hz / 1e9);
}

static void print_sources(const struct printer *printer)
{
	const struct dataset *dataset = &printer->analysis->dataset;

	if (dataset->nr_sources > MAX_SOURCES_NAMED) {
		say(printer, "%u files: %s", dataset->nr_sources, in_samples(dataset->nr).text);
		return;
	}
	for (unsigned int i = 0; i < dataset->nr_sources; i++) {
		const struct source *source = &dataset->sources[i];
		char *text = format_text("%s: %s", source->name, in_samples(source->nr).text);

		append_node(&text, source);
		if (source->saved)
			append(&text, ", ", "saved %s", source->saved);
		print_section(printer, NULL, text, NULL);
	}
}

void print_notes(const struct printer *printer)
{
	const struct dataset *dataset = &printer->analysis->dataset;

	for (unsigned int i = 0; i < dataset->nr_notes; i++)
		say(printer, "Note: %s.", dataset->notes[i]);
}

static void say_slow(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct slow *slow = &analysis->slow;
	const struct column *column = slow->column;
	const char *name = column->name;
	char *text = NULL;

	if (slow->rows.nr) {
		append(&text, "",
		       "Slow: %s with %s of %s or more, where the median is %s and no other %ssample is above %s.",
		       in_samples(slow->rows.nr).text, name,
		       value_text(column, value_at(column, slow->rows.list[slow->rows.nr - 1]),
				  true)
			       .text,
		       value_text(column, summary_of(analysis, column)->percentiles[P50], true)
			       .text,
		       slow->judges_disturbed || !analysis->knows_disturbances ? "" : "clean ",
		       value_text(column, slow->above, true).text);
	} else if (slow->nr_frequent) {
		append(&text, "",
		       "Slow: no rare path, but a gap in %s sets %s apart; --slow-above %s lists them.",
		       name, in_samples(slow->nr_frequent).text,
		       value_text(column, slow->frequent_above, false).text);
	} else {
		append(&text, "", "Slow: no %ssample stands out in %s.",
		       slow->nr_passed_over ? "clean " : "", name);
	}
	if (slow->nr_disturbed)
		append(&text, " ", "%s of them %s disturbed as well.",
		       with_commas(slow->nr_disturbed).text,
		       slow->nr_disturbed == 1 ? "was" : "were");
	if (slow->nr_unjudged && slow->column->first->next)
		append(&text, " ", "The files define it differently, so %s cannot be judged.",
		       in_samples(slow->nr_unjudged).text);
	else if (slow->nr_unjudged)
		append(&text, " ", "An empty cell leaves %s unjudged.",
		       in_samples(slow->nr_unjudged).text);
	if (slow->nr_passed_over)
		append(&text, " ", "Kernel entries add to it, which leaves %s unjudged.",
		       in_samples(slow->nr_passed_over).text);
	if (!slow->is_work)
		append(&text, " ",
		       "Only a count of instructions would tell a slow path from a stall.");
	print_section(printer, NULL, text, NULL);
}

static void print_findings(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct slow *slow = &analysis->slow;
	uint32_t disturbed = analysis->disturbed.nr - slow->nr_disturbed;

	if (slow->column)
		say_slow(printer);
	if (!analysis->knows_disturbances && find_column(&analysis->dataset, "kernel_entries"))
		say(printer,
		    "Disturbed: unknown, as kernel_entries is empty; only the module fills it.");
	else if (!analysis->knows_disturbances)
		say(printer, "Disturbed: unknown, as there is no column kernel_entries.");
	else if (!disturbed && analysis->clean.nr + analysis->disturbed.nr < analysis->all.nr)
		say(printer, "Disturbed: unknown for %s, and %s among the rest.",
		    in_samples(analysis->all.nr - analysis->clean.nr - analysis->disturbed.nr).text,
		    slow->nr_disturbed ? "no others" : "none");
	else if (!disturbed)
		say(printer, "Disturbed: %s.", slow->nr_disturbed ? "no others" : "none");
	else
		say(printer,
		    "Disturbed: %s%s that an interrupt, a fault, a system call or a switch hit.",
		    slow->nr_disturbed ? "another " : "", in_samples(disturbed).text);
	if (slow->nr_unexplained && analysis->knows_disturbances)
		say(printer,
		    "Unexplained: %s, neither slow nor disturbed, with %s as high as a slow one's. Stalls, SMIs or a hypervisor do that.",
		    in_samples(slow->nr_unexplained).text, analysis->by->name);
	print_branch_finding(printer);
}

void put_card(FILE *file, const char *colour, const char *number, const char *what,
	      const char *detail)
{
	fprintf(file, "<li style='border-color: %s'><b>%s</b><small>%s", colour, number, what);
	put_markup(file, detail);
	fputs("</small></li>\n", file);
}

static void put_cards(FILE *file, const struct analysis *analysis)
{
	static const int shown[] = { P50, P99, P99_99 };
	const struct column *by = analysis->by;

	fputs("<ul>\n", file);
	put_card(file, BLUE, with_commas(analysis->all.nr).text, "samples", "");
	if (analysis->slow.column)
		put_card(file, RED, with_commas(analysis->slow.rows.nr).text, "slow", "");
	if (analysis->knows_disturbances)
		put_card(file, ORANGE,
			 with_commas(analysis->disturbed.nr - analysis->slow.nr_disturbed).text,
			 "disturbed", analysis->slow.nr_disturbed ? ", not slow" : "");
	for (size_t i = 0; by && i < ARRAY_SIZE(shown); i++) {
		AUTO_FREE char *detail = format_text(" of %s", by->name);

		put_card(file, "#9aa5b1",
			 value_text(by, summary_of(analysis, by)->percentiles[shown[i]], true).text,
			 percentile_names[shown[i]], detail);
	}
	fputs("</ul>\n", file);
}

void begin_page_of(FILE *file, const char *subcommand, const char *title)
{
	fputs(head, file);
	fputs("<title>", file);
	put_markup(file, title);
	fprintf(file, "</title>\n<body>\n<header><h1>pmcpin %s</h1>\n", subcommand);
}

void begin_page(FILE *file, const char *title)
{
	begin_page_of(file, "report", title);
}

void end_page_header(const struct printer *printer)
{
	fputs("</header>\n<aside>\n", printer->file);
	print_notes(printer);
	fputs("</aside>\n", printer->file);
}

void report_as_html(FILE *file, const struct analysis *analysis)
{
	const struct printer printer = { file, analysis, .html = true };

	begin_page(file, analysis->dataset.sources->name);
	print_sources(&printer);
	print_backends(&printer);
	end_page_header(&printer);
	put_cards(file, analysis);
	print_findings(&printer);
	if (analysis->by)
		draw_timeline(file, analysis);
	print_tables(&printer);
	if (analysis->by) {
		fputs("<h2>Histograms</h2>\n", file);
		draw_histograms(file, analysis);
	}
	fputs("</body>\n</html>\n", file);
}

void report_as_text(FILE *file, const struct analysis *analysis)
{
	const struct printer printer = { file, analysis, .html = false };

	print_sources(&printer);
	print_backends(&printer);
	print_notes(&printer);
	fputc('\n', file);
	print_findings(&printer);
	print_tables(&printer);
}
