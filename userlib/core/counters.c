// SPDX-License-Identifier: MIT
/* The names of counters, of the events on them and of core types. */
#include <stdio.h>
#include <string.h>

#include "counters.h"

struct pmcpin_words pmcpin_counter_name(uint32_t ecx)
{
	struct pmcpin_words words = { "metrics" };

	if (ecx != PMCPIN_METRICS)
		snprintf(words.text, sizeof(words.text), "%s%u", is_fixed(ecx) ? "fixed" : "pmc",
			 counter_number(ecx));
	return words;
}

void pmcpin_append_ranges(char *text, size_t size, const uint64_t *bits, unsigned int nr_bits,
			  const char *prefix, const char *separator)
{
	size_t used = strlen(text);

	for (unsigned int n = 0; n < nr_bits && used < size; n++) {
		unsigned int first = n;

		if (!(bits[n / 64] >> n % 64 & 1))
			continue;
		while (n + 1 < nr_bits && bits[(n + 1) / 64] >> (n + 1) % 64 & 1)
			n++;
		used += snprintf(text + used, size - used, "%s%s%u", used ? separator : "", prefix,
				 first);
		if (n != first && used < size)
			used += snprintf(text + used, size - used, "-%s%u", prefix, n);
	}
}

void pmcpin_append_counters(char *text, size_t size, uint64_t mask, const char *separator)
{
	uint64_t fixed = mask >> FIXED_SHIFT;

	pmcpin_append_ranges(text, size, &mask, FIXED_SHIFT, "pmc", separator);
	pmcpin_append_ranges(text, size, &fixed, FIXED_SHIFT, "fixed", separator);
}

struct pmcpin_words pmcpin_counter_names(uint64_t mask)
{
	struct pmcpin_words words = { "" };

	pmcpin_append_counters(words.text, sizeof(words.text), mask, ", ");
	return words;
}

const char *pmcpin_group_name(const struct pmcpin_group *group, unsigned int index)
{
	const struct pmcpin_counter *counter = &group->counters[index];
	char text[RAW_NAME_SIZE] = "";
	const char *modifier = "";

	if (!group->raw)
		return group->names[index];

	if (counter->flags & PMCPIN_COUNT_KERNEL)
		modifier = counter->flags & PMCPIN_COUNT_USER ? ":uk" : ":k";
	if (!is_general(counter->ecx))
		snprintf(text, sizeof(text), "%.16s%s", pmcpin_counter_name(counter->ecx).text,
			 modifier);
	else
		snprintf(text, sizeof(text), "r%llx%s", counter->config, modifier);

	/* Threads that ask at once store the same bytes. */
	return memcpy((char *)group->raw_names[index], text, sizeof(text));
}

const char *pmcpin_core_type_name(uint32_t type)
{
	static const char names[][16] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };

	return type <= PMCPIN_CPU_LOWPOWER ? names[type] : NULL;
}

const struct pmcpin_core_info *pmcpin_core_of(const struct pmcpin_info *info, uint32_t type)
{
	for (unsigned int i = 0; i < PMCPIN_MAX_CORE_TYPES && (!i || i < info->nr_core_types); i++)
		if (info->cores[i].type == type)
			return &info->cores[i];
	return NULL;
}
