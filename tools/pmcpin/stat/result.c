// SPDX-License-Identifier: MIT
/* The figures and names that all formats of a result share. */
#include "util/cli.h"
#include "node/core_types.h"
#include "result.h"

const char *const time_names[NR_TIMES] = { "elapsed", "user", "system" };

uint64_t value_in(const struct count *count, int interval)
{
	return interval == WHOLE_RUN ? median_of(count->runs) :
				       value_at(count->intervals, interval);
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

static const struct column *find_slots(const struct result *result)
{
	for (unsigned int i = 0; i < result->nr_counts; i++) {
		const struct count *count = &result->counts[i];

		if (count->ecx == PMCPIN_SLOTS && count->group == result->metrics.group &&
		    type_of(count) == type_of(&result->metrics))
			return count->runs;
	}
	return NULL;
}

/* The medians of the shares would come from different runs, and not add up. */
bool topdown_of(const struct result *result, struct pmcpin_topdown *topdown)
{
	const struct column *metrics = result->metrics.runs;
	const struct column *slots =
		metrics && summarize(metrics).count ? find_slots(result) : NULL;
	struct pmcpin_topdown_sample sample;
	unsigned int run = 0, level;

	if (!slots)
		return false;
	sample.slots = median_of(slots);
	while (!has_value(slots, run) || value_at(slots, run) != sample.slots)
		run++;
	sample.metrics = value_at(metrics, run);
	level = topdown_level(pmcpin_cpu_info(result->cpu), type_of(&result->metrics));
	return !pmcpin_topdown_decode(topdown, NULL, &sample, level, NULL);
}
