// SPDX-License-Identifier: MIT
/* Grouping a profile's samples by code and by data, and ranking the groups. */
#include <string.h>
#include <sys/param.h>

#include "util/cli.h"
#include "profile.h"

/* The columns after GROUP_SIZE of the groups by place, by function and by line. */
enum {
	PLACE = 1, /* any place in the group */
	FIRST_CODE_KEY,
};

/* The same for the groups by address. Those by data source have the first four, and their key. */
enum {
	NR_LATENCIES = 1,
	LATENCY_SUM,
	LATENCY_MAX,
	SOURCES,
	BINARY,
	OFFSET,
	PID, /* the three keys */
	EXECS,
	ADDRESS,
};

void init_event(struct sampled_event *event)
{
	init_groups(&event->by_place, 0, 1); /* its key is the column PLACE */
	init_groups(&event->by_address, OFFSET, 3);
	init_groups(&event->by_source, SOURCES, 1);
}

static void set_group(struct groups *groups, uint32_t row, unsigned int column, uint64_t value)
{
	set_value(groups->table.columns[column], row, value);
}

static void add_access(struct groups *groups, uint32_t row, bool has_latency, uint32_t latency,
		       uint32_t sources)
{
	set_group(groups, row, SOURCES, group_value(groups, row, SOURCES) | sources);
	if (!has_latency)
		return;
	set_group(groups, row, NR_LATENCIES, group_value(groups, row, NR_LATENCIES) + 1);
	set_group(groups, row, LATENCY_SUM, group_value(groups, row, LATENCY_SUM) + latency);
	set_group(groups, row, LATENCY_MAX, MAX(group_value(groups, row, LATENCY_MAX), latency));
}

void count_sample(struct sampled_event *event, const struct pmcpin_pebs_record *record,
		  const struct place *place, struct binary *data, uint64_t data_offset)
{
	bool has_latency = record->fields & PMCPIN_PEBS_LATENCY;
	struct groups *addresses = &event->by_address;
	uint32_t row, sources = 0;

	add_to_group(&event->by_place, (uint64_t[]){ (uintptr_t)place }, 1);
	event->samples++;
	event->unplaced += !place->binary;
	if (!(record->fields & PMCPIN_PEBS_ADDRESS))
		return;

	event->has_latency |= has_latency;
	if (record->fields & PMCPIN_PEBS_SOURCE) {
		uint64_t code = source_code(event->encoding, record->source);

		sources = 1U << code;
		row = add_to_group(&event->by_source, &code, 1);
		add_access(&event->by_source, row, true, record->latency, sources);
	}
	row = add_to_group(addresses, (uint64_t[]){ record->pid, record->execs, record->address },
			   1);
	add_access(addresses, row, has_latency, record->latency, sources);
	if (group_value(addresses, row, GROUP_SIZE) == 1) {
		set_group(addresses, row, BINARY, (uintptr_t)data);
		set_group(addresses, row, OFFSET, data_offset);
	} else if (group_value(addresses, row, BINARY) != (uintptr_t)data ||
		   group_value(addresses, row, OFFSET) != data_offset) {
		set_group(addresses, row, BINARY, 0);
	}
}

static const struct place *place_of(const struct groups *groups, uint32_t row)
{
	return (const struct place *)group_value(groups, row, PLACE);
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : compare_numbers(!a, !b);
}

static int by_name(uint32_t first, uint32_t second, const void *groups)
{
	const struct place *a = place_of(groups, first), *b = place_of(groups, second);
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

static int by_size_and_address(uint32_t a, uint32_t b, const void *groups)
{
	int order = compare_numbers(group_value(groups, b, GROUP_SIZE),
				    group_value(groups, a, GROUP_SIZE));

	for (unsigned int key = PID; !order && key <= ADDRESS; key++)
		order = compare_numbers(group_value(groups, a, key), group_value(groups, b, key));
	return order;
}

/* The caller frees the list. */
static struct rows rank_groups(const struct groups *groups, unsigned int column,
			       int (*tie_break)(uint32_t, uint32_t, const void *), uint32_t limit)
{
	return rank_rows((struct ranking){ groups->table.columns[column], tie_break, groups },
			 (struct rows){ .nr = groups->table.nr }, limit);
}

/* Two keys tell functions apart, and two more their lines; or instructions, without a line. */
static void rank_code(struct hot_table *table, const struct groups *places, bool lines,
		      uint32_t limit)
{
	struct groups groups;
	struct rows hottest;

	init_groups(&groups, PLACE, lines ? 4 : 2);
	for (uint32_t i = 0; i < places->table.nr; i++) {
		const struct place *place = place_of(places, i);
		uint64_t keys[] = { (uintptr_t)place->binary, place->origin.number, 0,
				    place->offset };
		uint32_t row;

		if (lines && place->file) {
			keys[2] = 1 +
				  text_value(groups.table.columns[FIRST_CODE_KEY + 2], place->file);
			keys[3] = place->line;
		}
		row = add_to_group(&groups, keys, group_value(places, i, GROUP_SIZE));
		set_group(&groups, row, PLACE, (uintptr_t)place);
	}
	hottest = rank_groups(&groups, GROUP_SIZE, by_name, limit);
	for (uint32_t i = 0; i < hottest.nr; i++)
		*APPEND(table->rows, table->nr) = (struct hot_row){
			.samples = group_value(&groups, hottest.list[i], GROUP_SIZE),
			.place = place_of(&groups, hottest.list[i]),
		};
	table->nr_in_all = groups.table.nr;
	free(hottest.list);
	free_groups(&groups);
}

static struct hot_row *add_data_row(struct hot_table *table, const struct groups *groups,
				    uint32_t row)
{
	struct hot_row *hot = APPEND(table->rows, table->nr);

	*hot = (struct hot_row){
		.samples = group_value(groups, row, GROUP_SIZE),
		.nr_latencies = group_value(groups, row, NR_LATENCIES),
		.latency_sum = group_value(groups, row, LATENCY_SUM),
		.latency_max = group_value(groups, row, LATENCY_MAX),
		.sources = group_value(groups, row, SOURCES),
	};
	table->nr_in_all = groups->table.nr;
	return hot;
}

void rank_event(struct profile *profile, struct sampled_event *event)
{
	const struct groups *addresses = &event->by_address;
	struct rows hottest =
		rank_groups(addresses, LATENCY_SUM, by_size_and_address, profile->nr_shown);
	struct rows sources = rank_groups(&event->by_source, SOURCES, NULL, NR_SOURCES);

	rank_code(&event->functions, &event->by_place, false, profile->nr_shown);
	rank_code(&event->lines, &event->by_place, true, profile->nr_shown);
	for (uint32_t i = 0; i < hottest.nr; i++) {
		uint32_t row = hottest.list[i];
		struct hot_row *hot = add_data_row(&event->data, addresses, row);

		hot->pid = group_value(addresses, row, PID);
		hot->address = group_value(addresses, row, ADDRESS);
		hot->binary = (struct binary *)group_value(addresses, row, BINARY);
		if (hot->binary && hot->binary->path[0] == '/')
			hot->variable = find_variable(&profile->symbolizer, hot->binary,
						      group_value(addresses, row, OFFSET),
						      &hot->in_variable);
	}
	/* All data sources are shown, by rising code. */
	while (sources.nr)
		add_data_row(&event->sources, &event->by_source, sources.list[--sources.nr]);
	free(hottest.list);
	free(sources.list);
}
