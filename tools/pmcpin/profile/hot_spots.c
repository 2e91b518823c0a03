// SPDX-License-Identifier: MIT
/* Grouping a profile's samples by code and by data, and ranking the groups. */
#include <string.h>
#include <sys/param.h>

#include "profile.h"

/* Two keys tell functions apart, and two more their lines; or instructions, without a line. */
void init_event(struct sampled_event *event)
{
	init_groups(&event->by_place, 1);
	init_groups(&event->functions.groups, 2);
	init_groups(&event->lines.groups, 4);
	init_groups(&event->stacks.groups, 1);
	init_groups(&event->data.groups, 3);
	init_groups(&event->sources.groups, 1);
}

/* Add the samples to the row that has these keys, and @weight to what ranks it. */
static struct hot_row *add_to_row(struct hot_table *table, const uint64_t *keys, uint64_t samples,
				  uint64_t weight)
{
	uint32_t nr = table->groups.table.nr, i = add_to_group(&table->groups, keys, weight);

	if (i == nr)
		*APPEND(table->rows, nr) = (struct hot_row){};
	table->rows[i].samples += samples;
	return &table->rows[i];
}

static void add_latency(struct hot_row *row, uint32_t latency)
{
	row->nr_latencies++;
	row->latency_sum += latency;
	row->latency_max = MAX(row->latency_max, latency);
}

void count_sample(struct sampled_event *event, const struct pmcpin_pebs_record *record,
		  const struct place *place, struct binary *data, uint64_t data_offset)
{
	bool has_latency = record->fields & PMCPIN_PEBS_LATENCY;
	struct hot_row *row;

	add_to_group(&event->by_place, (uint64_t[]){ (uintptr_t)place }, 1);
	event->samples++;
	if (!(record->fields & PMCPIN_PEBS_ADDRESS))
		return;

	row = add_to_row(&event->data, (uint64_t[]){ record->pid, record->execs, record->address },
			 1, has_latency ? record->latency : 0);
	if (row->samples == 1) {
		row->pid = record->pid;
		row->execs = record->execs;
		row->address = record->address;
		row->binary = data;
		row->offset = data_offset;
	} else if (row->binary != data || row->offset != data_offset) {
		row->binary = NULL;
	}
	event->has_latency |= has_latency;
	if (has_latency)
		add_latency(row, record->latency);
	if (record->fields & PMCPIN_PEBS_SOURCE) {
		uint64_t code = source_code(event->encoding, record->source);
		struct hot_row *source = add_to_row(&event->sources, &code, 1, 0);

		source->sources = 1U << code;
		row->sources |= source->sources;
		add_latency(source, record->latency);
	}
}

static void add_place(struct sampled_event *event, const struct place *place, uint64_t samples)
{
	uint64_t keys[] = { (uintptr_t)place->binary, place->origin.number, 0, place->offset };

	if (place->file) {
		keys[2] = 1 + text_value(key_column(&event->lines.groups, 2), place->file);
		keys[3] = place->line;
	}
	add_to_row(&event->functions, keys, samples, samples)->place = place;
	add_to_row(&event->lines, keys, samples, samples)->place = place;
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : compare_numbers(!a, !b);
}

static int by_name(uint32_t first, uint32_t second, const void *data)
{
	const struct hot_row *rows = data;
	const struct place *a = rows[first].place, *b = rows[second].place;
	int order = compare_numbers(!a->binary, !b->binary);

	if (a->binary && b->binary)
		order = strcmp(a->binary->path, b->binary->path) ?:
				strcmp(a->binary->build_id, b->binary->build_id);
	order = order ?: compare_texts(a->function, b->function);
	order = order ?: compare_texts(a->origin.file, b->origin.file);
	order = order ?: compare_numbers(a->origin.line, b->origin.line);
	order = order ?: compare_numbers(a->origin.offset, b->origin.offset);
	order = order ?: compare_numbers(a->origin.number, b->origin.number);
	order = order ?: compare_texts(a->file, b->file);
	return order	       ?:
		       a->file ? compare_numbers(a->line, b->line) :
				 compare_numbers(a->offset, b->offset);
}

static int by_samples_and_address(uint32_t first, uint32_t second, const void *data)
{
	const struct hot_row *rows = data, *a = &rows[first], *b = &rows[second];
	int order = compare_numbers(b->samples, a->samples);

	order = order ?: compare_numbers(a->pid, b->pid);
	order = order ?: compare_numbers(a->execs, b->execs);
	return order ?: compare_numbers(a->address, b->address);
}

static int by_source(uint32_t first, uint32_t second, const void *data)
{
	const struct hot_row *rows = data;

	return compare_numbers(rows[first].sources, rows[second].sources);
}

static void rank_table(struct hot_table *table, int (*tie_break)(uint32_t, uint32_t, const void *),
		       uint32_t limit)
{
	struct ranking ranking = { size_column(&table->groups), tie_break, table->rows };

	table->shown = rank_rows(ranking, (struct rows){ .nr = table->groups.table.nr }, limit);
}

/* All stacks are ranked, and each function gets a list of its own. */
static void find_stacks(struct sampled_event *event)
{
	const struct groups *places = &event->by_place;
	struct hot_table *stacks = &event->stacks;
	struct groups frames; /* a number for each function with those inside it */

	init_groups(&frames, 3);
	for (uint32_t i = 0; i < places->table.nr; i++) {
		const struct place *place = (void *)value_at(key_column(places, 0), i);
		uint64_t keys[3] = { 0, (uintptr_t)place->binary };
		uint64_t samples = value_at(size_column(places), i);

		for (const struct place *frame = place; frame; frame = frame->inlined_into) {
			keys[2] = frame->origin.number;
			keys[0] = 1 + add_to_group(&frames, keys, 0);
		}
		add_to_row(stacks, keys, samples, samples)->place = place;
	}
	free_groups(&frames);
	rank_table(stacks, by_name, UINT32_MAX);
	for (uint32_t i = stacks->shown.nr; i--;) {
		struct hot_row *stack = &stacks->rows[stacks->shown.list[i]], *function;
		uint64_t keys[] = { (uintptr_t)stack->place->binary, stack->place->origin.number };

		function = add_to_row(&event->functions, keys, 0, 0);
		stack->next_stack = function->next_stack;
		function->next_stack = stack;
	}
}

void rank_event(struct profile *profile, struct sampled_event *event)
{
	const struct groups *places = &event->by_place;

	for (uint32_t i = 0; i < places->table.nr; i++)
		add_place(event, (const struct place *)value_at(key_column(places, 0), i),
			  value_at(size_column(places), i));
	find_stacks(event);
	rank_table(&event->functions, by_name, profile->nr_shown);
	rank_table(&event->lines, by_name, profile->nr_shown);
	rank_table(&event->data, by_samples_and_address, profile->nr_shown);
	rank_table(&event->sources, by_source, NR_SOURCES);
	for (uint32_t i = 0; i < event->data.shown.nr; i++) {
		struct hot_row *row = &event->data.rows[event->data.shown.list[i]];

		if (row->binary && row->binary->path[0] == '/')
			row->variable = find_variable(&profile->symbolizer, row->binary,
						      row->offset, &row->in_variable);
	}
}
