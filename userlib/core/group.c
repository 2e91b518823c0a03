// SPDX-License-Identifier: MIT
/* The names of a set's events. */
#include <stdio.h>
#include <string.h>

#include "group.h"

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
