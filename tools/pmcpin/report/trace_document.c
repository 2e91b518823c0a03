// SPDX-License-Identifier: MIT
/* A trace's report for people, as text or as a page: where it is from, and what it shows. */
#include <inttypes.h>
#include <sys/param.h>

#include "util/text.h"
#include "formats.h"
#include "plot.h"
#include "regions.h"

/* JSON has the rest. */
#define MAX_NAMED 8
#define MAX_TAGS  10

static const char *passes(uint64_t nr)
{
	return nr == 1 ? "pass" : "passes";
}

static bool has_same_backend(const struct source *a, const struct source *b)
{
	return !strcmp(a->recorded_by, b->recorded_by) && !strcmp(a->recorded_why, b->recorded_why);
}

static void print_backends(const struct printer *printer, const struct dataset *dataset)
{
	const struct source *shown[MAX_NAMED], *end = dataset->sources + dataset->nr_sources;
	unsigned int nr_shown = 0, counts[MAX_NAMED] = {};

	for (const struct source *source = dataset->sources; source < end; source++) {
		unsigned int i = 0;

		while (i < nr_shown && !has_same_backend(shown[i], source))
			i++;
		if (i == MAX_NAMED)
			continue;
		nr_shown = MAX(nr_shown, i + 1);
		shown[i] = source;
		counts[i]++;
	}
	for (unsigned int i = 0; i < nr_shown; i++)
		print_backend(printer, shown[i],
			      nr_shown > 1 ?
				      format_text("%u thread%s", counts[i], plural(counts[i])) :
				      NULL);
}

static void print_origin(const struct printer *printer, const struct trace *trace)
{
	const struct dataset *dataset = trace->dataset;
	char *text =
		format_text("%s: %s %s in %s thread%s", trace->folder.name,
			    with_commas(dataset->nr).text, passes(dataset->nr),
			    with_commas(dataset->nr_sources).text, plural(dataset->nr_sources));
	AUTO_FREE char *costs = NULL;

	append_node(&text, dataset->sources);
	print_section(printer, NULL, text, NULL);
	print_backends(printer, dataset);
	for (struct column *column = NULL; next_column(dataset, &column);) {
		const struct marker_cost *cost = &trace->costs[column->index];

		if (!cost->known)
			continue;
		append(&costs, ", ", "%s", with_commas(cost->least).text);
		if (cost->most > cost->least)
			append(&costs, " to ", "%s", with_commas(cost->most).text);
		append(&costs, " ", "%s", column->name);
	}
	say(printer, "Subtracted for each marker: %s", costs);
}

static void say_culprit(const struct printer *printer, const struct trace *trace,
			const struct culprit *culprit)
{
	const struct cause *most = culprit->causes, *least = most + culprit->nr - 1;
	const struct column *column = most->column;
	char *text = format_text("Slow: %s %s in %s %s: %s", region_name(trace, culprit->region),
				 counts_work(column) ? "did the extra work" : "stands out",
				 with_commas(culprit->nr).text, passes(culprit->nr),
				 with_commas(extra_of(least)).text);

	if (extra_of(most) > extra_of(least))
		append(&text, " to ", "%s", with_commas(extra_of(most)).text);
	append(&text, " ", "more %s than usual. Tag%s", column->name, plural(culprit->nr));
	for (uint32_t i = 0; i < MIN(culprit->nr, MAX_TAGS); i++)
		append(&text, i ? ", " : ": ", "%" PRIu64, most[i].tag);
	if (culprit->nr > MAX_TAGS)
		append(&text, " and ", "%s more", with_commas(culprit->nr - MAX_TAGS).text);
	append(&text, "", ".");
	print_section(printer, NULL, text, NULL);
}

/* A first pass finds the caches cold, and pages missing. */
static bool is_cold(const struct trace_report *report, const struct culprit *culprit)
{
	for (uint32_t i = 0; i < culprit->nr; i++) {
		if (!(report->whole.flags[culprit->causes[i].row] & FIRST))
			return false;
	}
	return !counts_work(culprit->causes->column);
}

static void say_culprits(const struct printer *printer, const struct trace_report *report)
{
	AUTO_FREE char *cold = NULL;
	uint32_t nr = 0, nr_cold = 0;

	for (uint32_t i = 0; i < report->nr_culprits; i++) {
		const struct culprit *culprit = &report->culprits[i];

		if (is_cold(report, culprit) && nr_cold++ < MAX_NAMED)
			append(&cold, ", ", "%s", region_name(&report->trace, culprit->region));
		else if (nr++ < MAX_NAMED)
			say_culprit(printer, &report->trace, culprit);
	}
	if (nr > MAX_NAMED)
		say(printer, "Slow: %u more regions; --json has all.", nr - MAX_NAMED);
	if (cold)
		say(printer, "Slow only in a thread's first pass: %s.", cold);
	if (report->nr_blameless)
		say(printer, "Slow: no region did more than usual in %s %s above the limit.",
		    with_commas(report->nr_blameless).text, passes(report->nr_blameless));
}

static void say_frequent(const struct printer *printer, const char *name, const struct slow *slow)
{
	AUTO_FREE char *word = command_line((char *[]){ (char *)name, NULL });

	say(printer,
	    "Slow: no rare path in %s, but a gap in %s sets %s %s apart; to list them, add --region %s --slow-above %s",
	    name, slow->column->name, with_commas(slow->nr_frequent).text,
	    passes(slow->nr_frequent), word,
	    value_text(slow->column, slow->frequent_above, false).text);
}

static void say_slow(const struct printer *printer, const struct trace_report *report)
{
	const struct trace *trace = &report->trace;
	uint32_t nr_frequent = 0, nr_unjudged = 0;
	bool is_work = true;

	if (report->nr_spoiled)
		say(printer, "Unjudged: %s %s behind a missing END; see the note above.",
		    with_commas(report->nr_spoiled).text, passes(report->nr_spoiled));
	say_culprits(printer, report);
	for (uint32_t i = 0; i < nr_regions(trace); i++) {
		const struct slow *slow = &report->regions[i].slow;

		if (!slow->column)
			continue;
		is_work &= slow->is_work;
		nr_unjudged += slow->nr_unjudged + slow->nr_passed_over;
		/* Times have many gaps, which would crowd out a finding. */
		if (slow->nr_frequent && (slow->is_work || !report->nr_causes) &&
		    nr_frequent++ < MAX_NAMED)
			say_frequent(printer, region_name(trace, i), slow);
	}
	if (!report->nr_causes && !nr_frequent && !report->nr_blameless)
		say(printer, "Slow: no %spass stands out in its region.",
		    report->nr_spoiled ? "other " : "");
	if (nr_unjudged)
		say(printer, "Unjudged: %s %s, for missing counts or for kernel entries.",
		    with_commas(nr_unjudged).text, passes(nr_unjudged));
	if (!is_work)
		say(printer, "Only a count of instructions would tell a slow path from a stall.");
}

static void say_open(const struct printer *printer, const struct trace *trace,
		     const struct thread *thread)
{
	static const char *const ends[] = { "exited", "was killed", "is running" };
	uint32_t first = thread->nr_open - MIN(thread->nr_open, MAX_NAMED);
	char *text = format_text("Open: thread %u (%s) %s in", thread->tid, thread->name,
				 ends[thread->state]);

	for (uint32_t i = thread->nr_open; i-- > first;) {
		uint64_t ticks = thread->last_tsc - thread->open[i].tsc_start;

		append(&text, i + 1 < thread->nr_open ? ", within " : " ", "%s",
		       region_name(trace, thread->open[i].region));
		if (ticks)
			append(&text, " ", "(open for at least %s)",
			       duration_of(trace, (double)ticks).text);
	}
	if (first)
		append(&text, ", ", "within %s more", with_commas(first).text);
	append(&text, "", ".%s", thread->rootless ? " Older open regions are unknown." : "");
	print_section(printer, NULL, text, NULL);
}

static void say_ends(const struct printer *printer, const struct trace *trace)
{
	uint32_t nr_open = 0, nr_outside[THREAD_UNKNOWN + 1][2] = {};

	/* Those that did not exit come first. */
	for (int exited = 0; exited <= 1; exited++) {
		for (unsigned int i = 0; i < trace->dataset->nr_sources; i++) {
			const struct thread *thread = &trace->threads[i];

			if (exited ? thread->state != THREAD_EXITED :
				     thread->state == THREAD_EXITED)
				continue;
			if (!thread->nr_open)
				nr_outside[thread->state][thread->rootless]++;
			else if (nr_open++ < 2 * MAX_NAMED)
				say_open(printer, trace, thread);
		}
	}
	if (nr_open > 2 * MAX_NAMED)
		say(printer, "Open: regions in %s more threads; --json has all.",
		    with_commas(nr_open - 2 * MAX_NAMED).text);
	for (int state = THREAD_KILLED; state <= THREAD_RUNNING; state++) {
		uint32_t nr = nr_outside[state][0] + nr_outside[state][1];

		if (nr)
			say(printer, "%s: %s thread%s, outside any region.%s",
			    state == THREAD_KILLED ? "Ended by a signal, _exit() or exec" :
						     "Still running",
			    with_commas(nr).text, plural(nr),
			    nr_outside[state][1] ? " Older open regions are unknown." : "");
	}
}

static void print_findings(const struct printer *printer, const struct trace_report *report)
{
	uint32_t nr = report->whole.disturbed.nr;

	if (report->whole.all.nr)
		say_slow(printer, report);
	else
		say(printer, "No pass has ended.");
	say_ends(printer, &report->trace);
	if (!report->whole.knows_disturbances)
		say(printer, "Disturbed: unknown, as only the module counts kernel entries.");
	else if (nr)
		say(printer,
		    "Disturbed: %s %s that an interrupt, a fault, a system call or a switch hit.",
		    with_commas(nr).text, passes(nr));
	else
		say(printer, "Disturbed: none that is known.");
}

void trace_as_text(FILE *file, const struct trace_report *report)
{
	const struct printer printer = { file, &report->whole, .html = false };

	print_origin(&printer, &report->trace);
	print_notes(&printer);
	fputc('\n', file);
	print_findings(&printer, report);
	print_trace_tables(&printer, report);
}

void trace_as_html(FILE *file, const struct trace_report *report)
{
	const struct printer printer = { file, &report->whole, .html = true };
	const struct trace *trace = &report->trace;

	begin_page(file, trace->folder.name);
	print_origin(&printer, trace);
	end_page_header(&printer);
	fputs("<ul>\n", file);
	put_card(file, BLUE, with_commas(trace->dataset->nr).text, "passes", "");
	put_card(file, BLUE, with_commas(nr_regions(trace)).text, "regions", "");
	put_card(file, RED, with_commas(report->nr_causes).text, "slow", "");
	if (report->whole.knows_disturbances)
		put_card(file, ORANGE, with_commas(report->whole.disturbed.nr).text, "disturbed",
			 "");
	fputs("</ul>\n", file);
	print_findings(&printer, report);
	print_trace_tables(&printer, report);
	fputs("</body>\n</html>\n", file);
}
