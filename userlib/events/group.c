// SPDX-License-Identifier: MIT
/* Making the group that a set keeps: one allocation, with the names of its events. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"

static inline int parse_into(struct pmcpin_group **group, struct pmcpin_output *out,
			     const char *text, size_t length, struct pmcpin_error *why)
{
	struct pmcpin_group *made = malloc(sizeof(*made) + room_for_names(length));
	int err;

	if (!made)
		return fail_no_memory(why);
	out->names = made->text;
	out->max = PMCPIN_MAX_COUNTERS;
	err = pmcpin_parse(out, text, false, why);
	made->nr = out->nr;
	if (err)
		free(made);
	else
		*group = made;
	return err;
}

int pmcpin_group_parse(struct pmcpin_group **group, struct pmcpin_entry *entries,
		       const struct pmcpin_cpu *cpu, const char *text, size_t length,
		       struct pmcpin_error *why)
{
	struct pmcpin_output out = { .cpu = cpu, .entries = entries };

	return parse_into(group, &out, text, length, why);
}

void pmcpin_group_name_only(struct pmcpin_group *group, const struct pmcpin_entry *entries)
{
	group->raw = false;
	for (unsigned int i = 0; i < group->nr; i++) {
		group->names[i] = entries[i].event.name;
		group->counters[i] = (struct pmcpin_counter){ .flags = entries[i].event.flags };
	}
}

int pmcpin_group_parse_leniently(struct pmcpin_group **group, const struct pmcpin_cpu *cpu,
				 const char *text, size_t length, struct pmcpin_error *why)
{
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS] = {};
	struct pmcpin_output out = { .cpu = cpu, .entries = entries, .lenient = true };
	int err = parse_into(group, &out, text, length, why);

	if (*group)
		pmcpin_group_name_only(*group, entries);
	return err;
}

struct pmcpin_group *pmcpin_group_of(struct pmcpin_entry *entries, unsigned int nr)
{
	struct pmcpin_group *group;
	size_t size = sizeof(*group);
	char *text;

	for (unsigned int i = 0; i < nr; i++)
		size += strlen(entries[i].event.name) + 1;
	group = malloc(size);
	if (!group)
		return NULL;
	group->nr = nr;
	text = group->text;
	for (unsigned int i = 0; i < nr; i++) {
		const char *name = entries[i].event.name;

		entries[i].event.name = text;
		text = stpcpy(text, name) + 1;
	}
	return group;
}
