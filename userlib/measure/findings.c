// SPDX-License-Identifier: MIT
/* How many samples lack counts or were dropped, and the sentence for each cause. */
#include <errno.h>
#include <inttypes.h>

#include "core/error.h"
#include "recorder.h"
#include "util/utf8.h"

static const struct {
	const char *name, *what, *cure;
} words[NR_CAUSES] = {
	[CAUSE_STOPPED] = { "stopped", "the set was stopped", "start it before the sample begins" },
	[CAUSE_RESET] = { "reset", "the set was reset inside the sample", "reset between samples" },
	[CAUSE_CHANGED] = { "changed", "the set's events were changed",
			    "make a new recorder after a change" },
	[CAUSE_OTHER_SET] = { "other-set",
			      "the thread was not the owner of the recorder's set, or that was closed",
			      "give each thread, and each set, a recorder of its own" },
	[CAUSE_OVERWRITTEN] = { "overwritten", "perf or a tool wrote to the counters",
				"stop it, keep sysfs rdpmc below 2, and reset" },
	[CAUSE_UNBACKED] = { "unbacked", "the host of this virtual machine took a counter",
			     "count fewer events at once" },
	[CAUSE_CORE_TYPE] = { "core-type", "the thread ran on a type of core that no event is for",
			      "confine it to one type, and reset" },
	[CAUSE_DISTURBED] = { "disturbed", "the set could not count where the thread ran",
			      "call pmcpin_totals() for the reason, and reset" },
	[CAUSE_OUT_OF_RANGE] = { "out-of-range", "a counter may have wrapped, or went backward",
				 "take shorter samples" },
	[CAUSE_UNPAIRED] = { "unpaired", "the end had no begin, as when samples nest",
			     "give each level a recorder of its own" },
	[CAUSE_UNCHECKED] = { "unchecked",
			      "the module could not be asked whether a tool wrote the PMU",
			      "leave the set's file open, and allow ioctl() on it" },
};

static struct findings findings_of(const struct recorder *recorder)
{
	struct findings findings;

	pmcpin_audit(recorder);
	findings = recorder->rowless;
	findings.samples[CAUSE_NONE] = 0; /* so that it counts rows alone */
	findings.samples[CAUSE_OTHER_SET] += recorder->foreign;
	for (size_t i = 0, nr = pmcpin_recorder_count(&recorder->hot); i < nr; i++)
		findings.samples[cause_of(recorder, pmcpin_recorder_row(recorder, i))]++;
	return findings;
}

static int explain(struct pmcpin_error *why, enum cause cause, uint64_t samples)
{
	bool one = samples == 1;
	const char *fate = one ? "has no counts" : "have no counts";

	if (cause == CAUSE_OTHER_SET || cause == CAUSE_UNPAIRED)
		fate = one ? "was dropped" : "were dropped";
	else if (cause == CAUSE_UNCHECKED)
		fate = "may have wrong counts";
	return pmcpin_fail(why, EIO, PMCPIN_REASON_SAMPLES, -1,
			   "%" PRIu64 " sample%s %s, since %s; %s", samples, one ? "" : "s", fate,
			   words[cause].what, words[cause].cure);
}

int pmcpin_recorder_check(const struct pmcpin_recorder *recorder, struct pmcpin_error *why)
{
	struct findings findings = findings_of(recorder_of(recorder));

	for (enum cause cause = CAUSE_NONE + 1; cause < NR_CAUSES; cause++)
		if (findings.samples[cause])
			return explain(why, cause, findings.samples[cause]);
	return 0;
}

void pmcpin_write_findings(FILE *file, const struct recorder *recorder)
{
	struct findings findings = findings_of(recorder);
	struct pmcpin_error why;
	bool any = false;

	for (enum cause cause = CAUSE_NONE + 1; cause < NR_CAUSES; cause++) {
		if (!findings.samples[cause])
			continue;
		fputs(any ? ",\n" : "  \"findings\": [\n", file);
		fprintf(file, "    {\"cause\": \"%s\", \"samples\": %" PRIu64 ", \"text\": \"",
			words[cause].name, findings.samples[cause]);
		explain(&why, cause, findings.samples[cause]);
		pmcpin_print_escaped(file, why.text, ESCAPE_FOR_JSON);
		fputs("\"}", file);
		any = true;
	}
	if (any)
		fputs("\n  ],\n", file);
	fprintf(file, "  \"uncounted\": %" PRIu64,
		pmcpin_recorder_count(&recorder->hot) - findings.samples[CAUSE_NONE]);
}
