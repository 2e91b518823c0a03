// SPDX-License-Identifier: MIT
/* A recorder's samples as CSV. docs/recorder.md has the format. */
#include <string.h>

#include "core/error.h"
#include "recorder.h"
#include "util/csv.h"

static const char *const own_columns[] = {
	"thread",	  "tag",      "label",	    "tsc_start", "tsc_ticks",
	"kernel_entries", "switches", "migrations",
};

/* fprintf() would take most of the time. */
static void put_number(FILE *file, uint64_t number, char after)
{
	char digits[sizeof("18446744073709551615")];
	size_t at = sizeof(digits) - 1;

	digits[at] = after;
	do
		digits[--at] = (char)('0' + number % 10);
	while (number /= 10);
	fwrite_unlocked(digits + at, 1, sizeof(digits) - at, file);
}

/* An event that has the name of an earlier column gets its place in the list as well. */
static void put_event_name(FILE *file, const struct recorder *recorder, unsigned int index)
{
	const char *name = recorder->events[index].name;
	bool taken = false;
	char suffix[16] = "";

	for (size_t i = 0; i < LENGTH(own_columns); i++)
		taken |= !strcmp(name, own_columns[i]);
	for (unsigned int i = 0; i < index; i++)
		taken |= !strcmp(name, recorder->events[i].name);
	if (taken)
		snprintf(suffix, sizeof(suffix), " #%u", index + 1);
	csv_print_quoted(file, csv_needs_apostrophe(name), name, suffix);
}

static void put_sample(FILE *file, const struct recorder *recorder,
		       const struct pmcpin_sample *sample)
{
	put_number(file, sample->thread, ',');
	put_number(file, sample->tag, ',');
	if (recorder->nr_labels) {
		const char *label = pmcpin_recorder_find_label(recorder, sample->tag);

		if (label)
			csv_print_quoted(file, csv_needs_apostrophe(label), label, "");
		fputc_unlocked(',', file);
	}
	put_number(file, sample->tsc_start, ',');
	put_number(file, sample->tsc_ticks, ',');
	for (unsigned int i = 0; i < recorder->hot.nr_events; i++) {
		if (sample->counted)
			put_number(file, sample->counts[i], ',');
		else
			fputc_unlocked(',', file);
	}
	put_number(file, sample->kernel_entries, ',');
	put_number(file, sample->switches, ',');
	put_number(file, sample->migrations, '\n');
}

void pmcpin_write_csv(FILE *file, const struct recorder *recorder)
{
	struct pmcpin_sample sample;

	fprintf(file, "thread,tag,%stsc_start,tsc_ticks,", recorder->nr_labels ? "label," : "");
	for (unsigned int i = 0; i < recorder->hot.nr_events; i++) {
		put_event_name(file, recorder, i);
		fputc(',', file);
	}
	fputs("kernel_entries,switches,migrations\n", file);

	for (uint64_t i = 0; !ferror(file) && !pmcpin_recorder_get(&recorder->hot, i, &sample); i++)
		put_sample(file, recorder, &sample);
}
