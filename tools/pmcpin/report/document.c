// SPDX-License-Identifier: MIT
/* A report for people: as text, or as one HTML page that loads nothing and runs no script. */
#include "util/text.h"
#include "formats.h"
#include "plot.h"
#include "sections.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
	"<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
	"<meta http-equiv='Content-Security-Policy'\n"
	"      content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<style>\n"
	"body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #fff;\n"
	"       max-width: 1040px; margin: 32px auto; padding: 0 20px }\n"
	"h1 { font-size: 26px; margin: 0 }\n"
	"h2 { font-size: 18px; margin: 36px 0 8px }\n"
	"p { margin: 6px 0; overflow-wrap: anywhere }\n"
	"header p, small { color: #616e7c; font-size: 14px }\n"
	"aside p { background: #fff7e0; padding: 8px 12px; border-radius: 6px }\n"
	"ul { display: flex; flex-wrap: wrap; gap: 12px; margin: 20px 0 16px; padding: 0 }\n"
	"li { flex: 1 1 130px; list-style: none; background: #f5f7fa; padding: 10px 14px;\n"
	"     border-top: 4px solid; border-radius: 4px; overflow-wrap: anywhere }\n"
	"li b { display: block; font-size: 24px; line-height: 1.3 }\n"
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

static void put_card(FILE *file, const char *colour, uint64_t number, const char *what,
		     const char *detail)
{
	fprintf(file, "<li style='border-color: %s'><b>%s</b><small>%s", colour,
		with_commas(number).text, what);
	put_markup(file, detail);
	fputs("</small></li>\n", file);
}

static void put_cards(FILE *file, const struct analysis *analysis)
{
	static const int shown[] = { P50, P99, P99_99 };
	const struct column *by = analysis->by;

	fputs("<ul>\n", file);
	put_card(file, BLUE, analysis->all.nr, "samples", "");
	if (analysis->slow.column)
		put_card(file, RED, analysis->slow.rows.nr, "slow", "");
	if (analysis->knows_disturbances)
		put_card(file, ORANGE, analysis->disturbed.nr - analysis->slow.nr_disturbed,
			 "disturbed", analysis->slow.nr_disturbed ? ", not slow" : "");
	for (size_t i = 0; by && i < ARRAY_SIZE(shown); i++) {
		AUTO_FREE char *detail = format_text(" of %s", by->name);

		put_card(file, "#9aa5b1", summary_of(analysis, by)->percentiles[shown[i]],
			 percentile_names[shown[i]], detail);
	}
	fputs("</ul>\n", file);
}

void report_as_html(FILE *file, const struct analysis *analysis)
{
	const struct printer printer = { file, analysis, .html = true };

	fputs(head, file);
	fputs("<title>", file);
	put_markup(file, analysis->dataset.sources->name);
	fputs("</title>\n<body>\n<header><h1>pmcpin report</h1>\n", file);
	print_sources(&printer);
	fputs("</header>\n<aside>\n", file);
	print_notes(&printer);
	fputs("</aside>\n", file);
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
	print_notes(&printer);
	fputc('\n', file);
	print_findings(&printer);
	print_tables(&printer);
}
