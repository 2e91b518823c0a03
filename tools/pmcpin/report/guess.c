// SPDX-License-Identifier: MIT
/*
 * Which column says how bad a sample is, in a file that has no tsc_ticks. Files of other tools
 * mostly start with a sequence number, an id or a timestamp, which say nothing of that.
 */
#include <ctype.h>
#include <string.h>

#include "util/text.h"
#include "analysis.h"

#define MIN_SAMPLES 8
#define MIN_EPOCH   1e9 /* in seconds, and so in any finer unit */

/* From the least likely to the most. */
enum likelihood {
	NO_MEASURE,
	IDENTIFIER,
	ANY_MEASURE,
	TIME,
	DURATION,
};

static const char durations[] = " latency lat duration dur elapsed delay rtt took ";
static const char times[] = " time ticks ns us ms nsec usec msec nanos micros millis ";
static const char ids[] = " seq seqno seqnum sequence id idx index row line iter iteration run ";
static const char stamps[] = " pid tid cpu core timestamp ts epoch date start begin end ";

/* Words are separated by anything but letters, and in camelCase. */
static bool has_word(const char *name, const char *words)
{
	const unsigned char *at = (const unsigned char *)name;

	/* cpu/event=0xd1/ is no number of a CPU. */
	if (strchr(name, '/'))
		return false;
	while (*at) {
		AUTO_FREE char *word = NULL;
		int length = 0;

		while (isalpha(at[length]) &&
		       !(length && islower(at[length - 1]) && isupper(at[length])))
			length++;
		word = format_text(" %.*s ", length, at);
		if (length && strcasestr(words, word))
			return true;
		at += length ?: 1;
	}
	return false;
}

/* Nearly always up or nearly always down, since threads may write a little out of order. */
static bool is_monotonic(const struct column *column)
{
	uint32_t count = 0, rises = 0, falls = 0;
	uint64_t last = 0;

	for (uint32_t row = 0; row < column->nr; row++) {
		uint64_t value = value_at(column, row);

		if (!has_value(column, row))
			continue;
		rises += count && value > last;
		falls += count && value < last;
		last = value;
		count++;
	}
	return count >= MIN_SAMPLES && (rises <= falls / 10 || falls <= rises / 10);
}

/* A gate must not lose a measure, such as cpu_time or a sorted one, so this takes more evidence. */
bool is_identifier(const struct column *column)
{
	const char *name = column->name, *last = strrchr(name, '_');
	AUTO_FREE char *whole = format_text(" %s ", name);
	struct summary summary;
	double min, max;

	if (column->role != MEASURE || column->derived || column->encoding ||
	    has_word(name, durations) || strcasestr(name, "tsc_ticks"))
		return false;
	if (strcasestr(ids, whole) || strcasestr(stamps, whole) || !strcasecmp(last ?: "", "_id"))
		return true;
	if (!is_monotonic(column))
		return false;
	summary = summarize(column);
	min = real_of(column, summary.min);
	max = real_of(column, summary.max);
	return min < max && (has_word(name, ids) || has_word(name, stamps) ||
			     (min >= MIN_EPOCH && max - min < min / 100) ||
			     (min <= 1 && max - min + 1 == summary.count));
}

/* A column that the file is sorted by runs one way too, but its slow samples still stand out. */
static enum likelihood likelihood_of(const struct column *column, bool has_slow)
{
	const char *name = column->first->name;

	if (column->role != MEASURE || column->derived)
		return NO_MEASURE;
	if (column->encoding)
		return ANY_MEASURE;
	if (has_word(name, durations))
		return DURATION;
	if (has_word(name, ids) || has_word(name, stamps) || (!has_slow && is_monotonic(column)))
		return IDENTIFIER;
	return has_word(name, times) ? TIME : ANY_MEASURE;
}

const struct column *guess_column(struct analysis *analysis)
{
	const struct column *best = find_column(&analysis->dataset, "tsc_ticks"), *slow = NULL;
	enum likelihood best_likelihood = NO_MEASURE;
	bool best_has_slow = false, has_tie = false;

	if (best && summary_of(analysis, best)->count)
		return best;
	best = NULL;
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		enum likelihood likelihood;
		bool has_slow;

		if (!summary_of(analysis, column)->count)
			continue;
		has_slow = column->role == MEASURE && !column->derived && has_gap(analysis, column);
		likelihood = likelihood_of(column, has_slow);
		if (has_slow && likelihood > IDENTIFIER)
			slow = column;
		if (best && likelihood < best_likelihood)
			continue;
		has_tie = best && likelihood == best_likelihood;
		if (!has_tie || (has_slow && !best_has_slow)) {
			best = column;
			best_likelihood = likelihood;
			best_has_slow = has_slow;
		}
	}
	if (slow && !best_has_slow)
		add_note(&analysis->dataset,
			 "samples are ranked by '%s', but some stand out in '%s'; see --by",
			 best->name, slow->name);
	else if (has_tie && best->role == MEASURE && !best->encoding)
		add_note(&analysis->dataset, "samples are ranked by '%s'; --by chooses another",
			 best->name);
	return best;
}
