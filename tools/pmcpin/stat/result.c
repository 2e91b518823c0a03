// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"
#include "node/core_types.h"
#include "result.h"

const char *const time_names[NR_TIMES] = { "elapsed", "user", "system" };

void add_sample(struct samples *samples, uint64_t value)
{
	samples->values = must(reallocarray(samples->values, samples->nr + 1, sizeof(value)));
	samples->values[samples->nr++] = value;
}

static int ascending(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

struct summary summarize(const struct samples *samples)
{
	struct summary summary = {};
	size_t nr = samples->nr;
	uint64_t *sorted;

	if (!nr)
		return summary;
	sorted = must(calloc(nr, sizeof(*sorted)));
	memcpy(sorted, samples->values, nr * sizeof(*sorted));
	qsort(sorted, nr, sizeof(*sorted), ascending);
	summary = (struct summary){ sorted[0], sorted[(nr - 1) / 2], sorted[nr - 1] };
	free(sorted);
	return summary;
}

uint64_t value_in(const struct count *count, int interval)
{
	return interval == WHOLE_RUN ? summarize(&count->samples).median :
				       count->intervals.values[interval];
}

char *count_label(const struct count *count)
{
	const char *name = count->event->name;

	if (count->cpu != ALL_CPUS)
		return format_text("%s (CPU %d)", name, count->cpu);
	if (count->part)
		return format_text("%s (%s)", name, type_name(type_of(count)));
	return format_text("%s", name);
}

static const struct samples *find_slots(const struct result *result)
{
	for (unsigned int i = 0; i < result->nr_counts; i++) {
		const struct count *count = &result->counts[i];

		if (count->ecx == PMCPIN_SLOTS && count->group == result->metrics.group &&
		    type_of(count) == type_of(&result->metrics))
			return &count->samples;
	}
	return NULL;
}

/* The medians of the shares would come from different runs, and not add up. */
bool topdown_of(const struct result *result, struct pmcpin_topdown *topdown)
{
	const struct samples *metrics = &result->metrics.samples;
	const struct samples *slots = metrics->nr ? find_slots(result) : NULL;
	struct pmcpin_topdown_sample sample;
	unsigned int run = 0, level;

	if (!slots)
		return false;
	sample.slots = summarize(slots).median;
	while (slots->values[run] != sample.slots)
		run++;
	sample.metrics = metrics->values[run];
	level = topdown_level(pmcpin_cpu_info(result->cpu), type_of(&result->metrics));
	return !pmcpin_topdown_decode(topdown, NULL, &sample, level, NULL);
}
