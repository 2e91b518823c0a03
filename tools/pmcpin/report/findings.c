// SPDX-License-Identifier: MIT
/* The top of a report: what was read, and what it shows, a sentence or two for each. */
#include <inttypes.h>
#include <string.h>

#include "util/text.h"
#include "sections.h"

#define MAX_SOURCES_NAMED 8

/* Such as "1,200 samples". */
static struct short_text in_samples(uint32_t nr)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%.13s sample%s", with_commas(nr).text,
		 plural(nr));
	return result;
}

void print_sources(const struct printer *printer)
{
	const struct dataset *dataset = &printer->analysis->dataset;

	if (dataset->nr_sources > MAX_SOURCES_NAMED) {
		say(printer, "%u files: %s", dataset->nr_sources, in_samples(dataset->nr).text);
		return;
	}
	for (unsigned int i = 0; i < dataset->nr_sources; i++) {
		const struct source *source = &dataset->sources[i];
		char *text = format_text("%s: %s", source->name, in_samples(source->nr).text);
		uint64_t tsc_hz = machine_number(&source->machine, TSC_HZ);
		char *const *facts = source->machine.facts;

		if (facts[HOST_NAME])
			append(&text, " from ", "%s%s", facts[HOST_NAME],
			       strcmp(facts[HYPERVISOR] ?: "", "true") ? "" : " (a guest)");
		if (facts[CPU_NAME])
			append(&text, ", ", "%s", facts[CPU_NAME]);
		if (facts[KERNEL_RELEASE])
			append(&text, ", ", "Linux %s", facts[KERNEL_RELEASE]);
		if (tsc_hz)
			append(&text, ", ", "TSC at %.3f GHz", (double)tsc_hz / 1e9);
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
	const char *name = slow->column->name;
	char *text = NULL;

	if (slow->rows.nr) {
		append(&text, "",
		       "Slow: %s with %s of %s or more, where the median is %s and no other %ssample is above %s.",
		       in_samples(slow->rows.nr).text, name,
		       with_commas(value_at(slow->column, slow->rows.list[slow->rows.nr - 1])).text,
		       with_commas(summary_of(analysis, slow->column)->percentiles[P50]).text,
		       slow->judges_disturbed || !analysis->knows_disturbances ? "" : "clean ",
		       with_commas(slow->above).text);
	} else if (slow->nr_frequent) {
		append(&text, "",
		       "Slow: no rare path, but a gap in %s sets %s apart; --slow-above %" PRIu64
		       " lists them.",
		       name, in_samples(slow->nr_frequent).text, slow->frequent_above);
	} else {
		append(&text, "", "Slow: no %ssample stands out in %s.",
		       slow->nr_passed_over ? "clean " : "", name);
	}
	if (slow->nr_disturbed)
		append(&text, " ", "%s of them %s disturbed as well.",
		       with_commas(slow->nr_disturbed).text,
		       slow->nr_disturbed == 1 ? "was" : "were");
	if (slow->nr_unjudged && slow->column->first->next)
		append(&text, " ", "The files differ in what it counts, which leaves %s unjudged.",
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

void print_findings(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct slow *slow = &analysis->slow;
	uint32_t disturbed = analysis->disturbed.nr - slow->nr_disturbed;

	if (slow->column)
		say_slow(printer);
	if (!analysis->knows_disturbances)
		say(printer, "Disturbed: unknown, as there is no column kernel_entries.");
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
