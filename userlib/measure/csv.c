// SPDX-License-Identifier: MIT
/* A recorder's samples as CSV. docs/recorder.md has the format. */
#include <string.h>

#include "events/events.h"
#include "recorder.h"

static const char *const own_columns[] = {
	"thread",	  "tag",      "label",	    "tsc_start", "tsc_ticks",
	"kernel_entries", "switches", "migrations",
};

/* A spreadsheet would take a text with such a start for a formula, even in quotes. */
static void put_text(FILE *file, const char *text, const char *suffix)
{
	fputs(strchr("=+-@\t\r'", *text) ? "\"'" : "\"", file);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', file);
		fputc(*text, file);
	}
	fprintf(file, "%s\"", suffix);
}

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
	put_text(file, name, suffix);
}

static void put_sample(FILE *file, const struct recorder *recorder,
		       const struct pmcpin_sample *sample)
{
	put_number(file, sample->thread, ',');
	put_number(file, sample->tag, ',');
	if (recorder->nr_labels) {
		const char *label = pmcpin_recorder_find_label(recorder, sample->tag);

		if (label)
			put_text(file, label, "");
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

uint64_t pmcpin_write_csv(FILE *file, const struct recorder *recorder)
{
	struct pmcpin_sample sample;
	uint64_t uncounted = 0;

	fprintf(file, "thread,tag,%stsc_start,tsc_ticks,", recorder->nr_labels ? "label," : "");
	for (unsigned int i = 0; i < recorder->hot.nr_events; i++) {
		put_event_name(file, recorder, i);
		fputc(',', file);
	}
	fputs("kernel_entries,switches,migrations\n", file);

	for (uint64_t i = 0; !ferror(file) && !pmcpin_recorder_get(&recorder->hot, i, &sample);
	     i++) {
		put_sample(file, recorder, &sample);
		uncounted += !sample.counted;
	}
	return uncounted;
}
