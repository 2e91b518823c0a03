// SPDX-License-Identifier: MIT
/* The JSON beside a recorder's CSV: what was counted, where, and why some samples were not. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

#include "core/branches.h"
#include "core/cpuid.h"
#include "core/cpulist.h"
#include "core/model.h"
#include "recorder.h"
#include "util/input.h"
#include "util/utf8.h"

#define FORMAT_VERSION	 1
#define BRANCHES_VERSION 1

#define CPUID_BRAND 0x80000002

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
	[CAUSE_OFF_PMU] = { "off-pmu", "perf took the events off the counters",
			    "end their other users, keep to one type of core, and reset" },
	[CAUSE_INHERITED] = { "inherited", "perf adds the inheritors' counts to the thread's",
			      "open the set without PMCPIN_INHERIT" },
	[CAUSE_UNPAIRED] = { "unpaired", "the end had no begin, as when samples nest",
			     "give each level a recorder of its own" },
	[CAUSE_UNCHECKED] = { "unchecked",
			      "the module could not be asked whether a tool wrote the PMU",
			      "leave the set's file open, and allow ioctl() on it" },
};

static void put_string(FILE *file, const char *key, const char *text)
{
	fprintf(file, "\"%s\": \"", key);
	pmcpin_print_escaped(file, text, ESCAPE_FOR_JSON);
	fputs("\", ", file);
}

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

/* Over a shorter time, reading the two clocks would show in the result. */
static uint64_t tsc_hz(struct moment since)
{
	struct moment now = pmcpin_now();

	while (now.nanoseconds - since.nanoseconds < 10000000) {
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
		now = pmcpin_now();
	}
	return (uint64_t)((double)(now.tsc - since.tsc) * 1e9 /
			  (double)(now.nanoseconds - since.nanoseconds));
}

static void put_held_cpus(FILE *file)
{
	size_t size;
	char *list = pmcpin_read_file(PMCPIN_HELD_CPUS, PMCPIN_MAX_CPUS * sizeof("8191"), &size);
	int length = list ? (int)strspn(list, "0123456789,-") : 0;

	if (length)
		fprintf(file, "\"held\": \"%.*s\", ", length, list);
	free(list);
}

static void put_node(FILE *file, struct moment since)
{
	struct pmcpin_leaf brand[4] = {}, features = raw_cpuid(1, 0);
	struct utsname names;

	for (size_t i = 0; i < 3; i++)
		brand[i] = checked_cpuid(CPUID_BRAND + i, 0);
	uname(&names);

	fputs("  \"node\": {", file);
	put_string(file, "host", names.nodename);
	put_string(file, "kernel", names.release);
	put_string(file, "cpu", (char *)brand + strspn((char *)brand, " "));
	put_held_cpus(file);
	fprintf(file, "\"signature\": \"%#x\", \"guest\": %s, \"tsc_hz\": %" PRIu64 "},\n",
		features.eax, truth(features.ecx & CPUID_HYPERVISOR), tsc_hz(since));
}

static void put_event(FILE *file, const struct recorded_event *event, bool encoded)
{
	const struct pmcpin_assignment *assignment = &event->assignment;
	uint32_t type = PMCPIN_COUNT_TYPE(assignment->flags);

	fputs("    {", file);
	put_string(file, "name", event->name);
	if (type && encoded)
		put_string(file, "type", pmcpin_core_type_name(type) ?: "?");
	if (assignment->ecx == PMCPIN_NO_ECX)
		fputs("\"counter\": null, ", file);
	else
		put_string(file, "counter", pmcpin_counter_name(assignment->ecx).text);
	if (encoded)
		fprintf(file, "\"config\": \"0x%llx\", \"aux\": \"0x%llx\", ", assignment->config,
			assignment->aux);
	else
		fputs("\"config\": null, \"aux\": null, ", file);
	fprintf(file, "\"user\": %s, \"kernel\": %s}", truth(assignment->flags & PMCPIN_COUNT_USER),
		truth(assignment->flags & PMCPIN_COUNT_KERNEL));
}

static const char *keep_name(unsigned int kept)
{
	static const char *const names[] = { "all", "latest", "worst", "worst-clean" };

	return kept & (kept - 1) ? "mixed" : names[__builtin_ctz(kept)];
}

static struct findings findings_of(const struct recorder *recorder)
{
	struct findings findings;

	pmcpin_audit(recorder);
	findings = recorder->rowless;
	findings.samples[CAUSE_NONE] = 0; /* so that it counts rows alone */
	findings.samples[CAUSE_OTHER_SET] += recorder->foreign;
	for (size_t i = 0, nr = pmcpin_recorder_count(&recorder->hot); i < nr; i++)
		findings.samples[cause_of(recorder, pmcpin_recorder_row(recorder, i))]++;
	findings.samples[CAUSE_NO_COUNTERS] = 0;
	return findings;
}

static bool module_holds_cpus(void)
{
	struct cpus held = pmcpin_read_cpus(PMCPIN_HELD_CPUS);

	return *pmcpin_short_list(&held).text;
}

static int explain(struct pmcpin_error *why, enum cause cause, uint64_t samples)
{
	bool one = samples == 1;
	const char *fate = one ? "has no counts" : "have no counts";
	const char *what = words[cause].what, *cure = words[cause].cure;

	if (cause == CAUSE_OFF_PMU && module_holds_cpus()) {
		what = "the thread ran on a CPU that the module holds, or perf took its counters";
		cure = "keep it off cpus= with taskset, or end perf's other users, and reset";
	}
	if (cause == CAUSE_OTHER_SET || cause == CAUSE_UNPAIRED)
		fate = one ? "was dropped" : "were dropped";
	else if (cause == CAUSE_UNCHECKED)
		fate = "may have wrong counts";
	return pmcpin_fail(why, EIO, PMCPIN_REASON_SAMPLES, -1,
			   "%" PRIu64 " sample%s %s, since %s; %s", samples, one ? "" : "s", fate,
			   what, cure);
}

int pmcpin_recorder_check(const struct pmcpin_recorder *recorder, struct pmcpin_error *why)
{
	struct findings findings = findings_of(recorder_of(recorder));

	for (enum cause cause = CAUSE_NONE + 1; cause < NR_CAUSES; cause++)
		if (findings.samples[cause])
			return explain(why, cause, findings.samples[cause]);
	return 0;
}

static void put_findings(FILE *file, const struct recorder *recorder)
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

static void put_filter(FILE *file, uint32_t filter)
{
	fputs("\"filter\": \"", file);
	for (; filter; filter &= filter - 1)
		fprintf(file, "%s%s", pmcpin_branches_name(filter & -filter) ?: "?",
			filter & (filter - 1) ? "," : "");
	fputs("\", ", file);
}

static void put_snapshot(FILE *file, const struct pmcpin_sample *sample,
			 const struct pmcpin_branches *branches)
{
	uint32_t filled = PMCPIN_SNAPSHOT_NEWEST(branches->nr + BRANCHES_OF_END);
	bool gap = branches->flags & PMCPIN_SNAPSHOT_GAP;

	fprintf(file, "      {\"thread\": %u, \"tag\": %" PRIu64 ", ", sample->thread, sample->tag);
	fprintf(file, "\"tsc_start\": %" PRIu64 ", \"tsc_ticks\": %" PRIu64 ", ", sample->tsc_start,
		sample->tsc_ticks);
	put_filter(file, branches->filter);
	/* Each has its own request, since recorders with different limits may have been merged. */
	if (branches->request.flags == filled)
		fprintf(file, "\"newest\": %u, ", branches->nr);
	fprintf(file, "\"frozen\": %s, \"entries\": [%s",
		truth(branches->flags & PMCPIN_SNAPSHOT_FROZEN), gap ? "\"gap\"" : "");
	for (unsigned int i = 0; i < branches->nr; i++) {
		const struct pmcpin_branch *branch = &branches->entries[i];

		fprintf(file, "%s\"0x%llx 0x%llx %c %u\"%s", i || gap ? ", " : "", branch->from,
			branch->to, pmcpin_prediction_of(branch), branch->cycles,
			branch->flags & PMCPIN_BRANCH_AFTER_GAP ? ", \"gap\"" : "");
	}
	fputs("]}", file);
}

static void put_branches(FILE *file, const struct recorder *recorder)
{
	const struct snapshots *snapshots = &recorder->snapshots;
	struct pmcpin_branches branches;
	struct pmcpin_sample sample;
	const char *comma = "";

	fprintf(file, ",\n  \"branches\": {\n    \"version\": %d,\n    ", BRANCHES_VERSION);
	if (snapshots->by <= BY_TICKS) {
		put_string(file, "by",
			   snapshots->by == BY_TICKS ? "tsc_ticks" :
						       recorder->events[snapshots->by].name);
		fprintf(file, "\"above\": %" PRIu64 ", ", snapshots->above);
	}
	fprintf(file, "\"missed\": %" PRIu64 ", \"refused\": %" PRIu64 ",\n    \"mappings\": [",
		pmcpin_recorder_missed_branches(&recorder->hot), snapshots->refused);
	pmcpin_write_mappings(file, &snapshots->mappings);

	fputs("\n    ],\n    \"snapshots\": [", file);
	for (uint64_t i = 0; i < pmcpin_recorder_count(&recorder->hot) && !ferror(file); i++) {
		if (pmcpin_recorder_get_branches(&recorder->hot, i, &branches))
			continue;
		pmcpin_recorder_get(&recorder->hot, i, &sample);
		fprintf(file, "%s\n", comma);
		put_snapshot(file, &sample, &branches);
		comma = ",";
	}
	fputs("\n    ]\n  }", file);
}

void pmcpin_describe_origin(FILE *file, int version, const struct described_set *set)
{
	time_t now = time(NULL);
	char date[32] = "";
	struct tm parts;

	if (gmtime_r(&now, &parts))
		strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", &parts);
	fprintf(file, "{\n  \"version\": %d,\n  \"pmcpin\": \"%s\",\n  \"saved\": \"%s\",\n",
		version, pmcpin_version(), date);
	put_node(file, set->since);
	fprintf(file, "  \"backend\": \"%s\",\n  \"backend_reason\": \"", set->backend);
	pmcpin_print_escaped(file, set->reason ?: "", ESCAPE_FOR_JSON);
	fputs("\",\n", file);
}

void pmcpin_begin_description(FILE *file, const struct described_set *set)
{
	pmcpin_describe_origin(file, FORMAT_VERSION, set);
	fputs("  \"events\": [\n", file);
	for (unsigned int i = 0; i < set->nr_events; i++) {
		put_event(file, &set->events[i], strcmp(set->backend, "none") != 0);
		fputs(i + 1 < set->nr_events ? ",\n" : "\n", file);
	}
	fputs("  ]", file);
}

void pmcpin_write_description(FILE *file, const struct recorder *recorder)
{
	struct described_set set = { recorder->backend, recorder->reason, recorder->events,
				     recorder->nr_events, recorder->created };

	pmcpin_begin_description(file, &set);
	fprintf(file, ",\n  \"keep\": \"%s\",\n", keep_name(recorder->kept));
	fprintf(file, "  \"samples\": %" PRIu64 ",\n", pmcpin_recorder_count(&recorder->hot));
	fprintf(file, "  \"dropped\": %" PRIu64 ",\n", pmcpin_recorder_dropped(&recorder->hot));
	put_findings(file, recorder);
	if (recorder->snapshots.capacity)
		put_branches(file, recorder);
	fputs("\n}\n", file);
}
