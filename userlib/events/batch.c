// SPDX-License-Identifier: MIT
/* The events of one set. A raw change is cheap, so its events are named only on demand. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "table.h"

#define RAW_NAME_SIZE sizeof("rffffffffffffffff:uk")

static int no_memory(struct pmcpin_error *why)
{
	return pmcpin_fail_system(why, ENOMEM, "allocate a list of events");
}

int pmcpin_batch_parse(struct pmcpin_batch **batch, const struct pmcpin_cpu *cpu, const char *text,
		       size_t length, struct pmcpin_error *why)
{
	struct pmcpin_batch *made = malloc(sizeof(*made) + room_for_names(length));
	struct pmcpin_output out = { .cpu = cpu, .max = PMCPIN_MAX_COUNTERS };
	int err;

	if (!made)
		return no_memory(why);
	out.entries = made->entries;
	out.names = made->names;
	err = pmcpin_parse(&out, text, false, why);
	if (err) {
		free(made);
		return err;
	}
	made->nr = out.nr;
	made->raw = false;
	*batch = made;
	return 0;
}

int pmcpin_batch_copy(struct pmcpin_batch **batch, const struct pmcpin_list *list,
		      const unsigned int *subset, size_t n, struct pmcpin_error *why)
{
	struct pmcpin_batch *made;
	size_t size = sizeof(*made);
	char *names;

	n = subset ? n : list->nr;
	if (!n)
		return pmcpin_fail_nr_counters(why);
	if (n > PMCPIN_MAX_COUNTERS)
		return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_NO_ROOM, -1,
				   "%zu events do not fit on %s; count fewer events at once", n,
				   pmcpin_counter_names(present_counters(list->cpu.info.cores))
					   .text);
	for (size_t i = 0; i < n; i++) {
		if (subset && subset[i] >= list->nr)
			return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1,
					   "the list has no event %u; give indices below %u",
					   subset[i], list->nr);
		size += strlen(list->entries[subset ? subset[i] : i].event.name) + 1;
	}

	made = malloc(size);
	if (!made)
		return no_memory(why);
	made->nr = n;
	made->raw = false;
	names = made->names;
	for (size_t i = 0; i < n; i++) {
		const struct pmcpin_entry *entry = &list->entries[subset ? subset[i] : i];

		made->entries[i] = *entry;
		made->entries[i].event.name = names;
		made->entries[i].event.file = NULL;
		names = stpcpy(names, entry->event.name) + 1;
	}
	*batch = made;
	return 0;
}

int pmcpin_batch_place(struct pmcpin_batch *batch, const struct pmcpin_info *info, uint64_t flags,
		       struct pmcpin_error *why)
{
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	bool hybrid = info->cores[0].type;
	int err = hybrid ? pmcpin_place_hybrid(batch->entries, batch->nr, info, flags, ecx, why) :
			   pmcpin_place(batch->entries, batch->nr, info->cores, ecx, why);

	if (err)
		return err;
	for (unsigned int i = 0; i < batch->nr; i++) {
		const struct pmcpin_event *event = &batch->entries[i].event;

		batch->counters[i] = (struct pmcpin_counter){
			.ecx = ecx[i],
			.flags = event->flags,
			.config = is_fixed(ecx[i]) ? 0 : event->config,
			.aux = event->aux,
		};
	}
	for (unsigned int i = 0; hybrid && i < batch->nr; i++)
		batch->counters[i].flags |= PMCPIN_COUNT_ON(batch->entries[i].event.type);
	return 0;
}

int pmcpin_batch_raw(struct pmcpin_batch **batch, const struct pmcpin_counter *counters, size_t n,
		     struct pmcpin_error *why)
{
	struct pmcpin_batch *raw = *batch;

	if (!counters || !n || n > PMCPIN_MAX_COUNTERS)
		return pmcpin_fail_nr_counters(why);
	if (!raw) {
		raw = calloc(1, sizeof(*raw) + PMCPIN_MAX_COUNTERS * RAW_NAME_SIZE);
		if (!raw)
			return no_memory(why);
	}

	raw->raw = true;
	raw->nr = n;
	for (size_t i = 0; i < n; i++)
		raw->counters[i] = counters[i];
	*batch = raw;
	return 0;
}

/* What is wrong in any other way is left to the module. */
static int check_counter(const struct pmcpin_batch *batch, int index, const struct pmcpin_cpu *cpu,
			 struct pmcpin_error *why)
{
	const struct pmcpin_counter *counter = &batch->counters[index];
	uint32_t general = cpu->info.cores[0].general, legal = general;

	if (has_family_15_rules(&cpu->info))
		legal = pmcpin_amd_counters(&cpu->info, counter->config);
	else if (cpu->table)
		legal &= pmcpin_table_counters(cpu->table, counter->config);
	if (!(counter_mask(counter->ecx) & general & ~legal))
		return 0;
	if (!legal)
		return pmcpin_fail_reason(why, EOPNOTSUPP, PMCPIN_REASON_EVENT, index,
					  pmcpin_batch_name(batch, index));
	return pmcpin_fail_wrong_counter(why, index, pmcpin_batch_name(batch, index), counter->ecx,
					 legal);
}

int pmcpin_batch_check(struct pmcpin_batch *batch, const struct pmcpin_cpu *cpu,
		       struct pmcpin_error *why)
{
	int err = 0;

	for (int i = 0; !err && i < (int)batch->nr; i++) {
		uint32_t *flags = &batch->counters[i].flags;
		uint32_t type = PMCPIN_COUNT_TYPE(*flags) ?: cpu->info.caller_type;
		struct pmcpin_cpu view;

		/* The module must not come to another type than the one that was checked. */
		*flags |= PMCPIN_COUNT_ON(type);
		if (!is_hybrid(cpu))
			err = check_counter(batch, i, cpu, why);
		else if (!type)
			err = pmcpin_fail_reason(why, EINVAL, PMCPIN_REASON_WHICH_CORE_TYPE, i,
						 pmcpin_batch_name(batch, i));
		else if (pmcpin_view(&view, cpu, type))
			err = check_counter(batch, i, &view, why);
	}
	return err;
}

const char *pmcpin_batch_name(const struct pmcpin_batch *batch, unsigned int index)
{
	const struct pmcpin_counter *counter = &batch->counters[index];
	char text[RAW_NAME_SIZE] = "", *name;
	const char *modifier = "";

	if (!batch->raw)
		return batch->entries[index].event.name;

	if (counter->flags & PMCPIN_COUNT_KERNEL)
		modifier = counter->flags & PMCPIN_COUNT_USER ? ":uk" : ":k";
	if (!is_general(counter->ecx))
		snprintf(text, sizeof(text), "%.16s%s", pmcpin_counter_name(counter->ecx).text,
			 modifier);
	else
		snprintf(text, sizeof(text), "r%" PRIx64 "%s", (uint64_t)counter->config, modifier);

	/* Threads that ask at once store the same bytes. */
	name = (char *)batch->names + index * RAW_NAME_SIZE;
	return memcpy(name, text, sizeof(text));
}
