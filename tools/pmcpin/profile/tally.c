// SPDX-License-Identifier: MIT
/* Adding samples up by place and by address, and ranking the sums. */
#include <json-c/linkhash.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/cli.h"
#include "profile.h"

#define FIRST_ROOM 256
#define GOLDEN	   0x9e3779b97f4a7c15ULL

static int order_of(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static void add_entry(struct tally *tally, void *entry)
{
	size_t nr = tally->nr++;

	if (!(nr & (nr - 1)))
		tally->all = must(reallocarray(tally->all, 2 * nr + 1, sizeof(void *)));
	tally->all[nr] = entry;
}

/* The entry that equals @key, which is at first a copy of it. */
static void *entry_for(struct tally *tally, const void *key, size_t size, lh_hash_fn *hash,
		       lh_equal_fn *equal)
{
	void *entry;

	if (!tally->index)
		tally->index = must(lh_table_new(FIRST_ROOM, NULL, hash, equal));
	if (lh_table_lookup_ex(tally->index, key, &entry))
		return entry;
	entry = memcpy(must(malloc(size)), key, size);
	if (lh_table_insert(tally->index, entry, entry))
		must(NULL);
	add_entry(tally, entry);
	return entry;
}

static unsigned long hash_spot(const void *key)
{
	return (uintptr_t)((const struct spot *)key)->place * GOLDEN >> 32;
}

static int same_spot(const void *a, const void *b)
{
	return ((const struct spot *)a)->place == ((const struct spot *)b)->place;
}

static unsigned long hash_datum(const void *key)
{
	const struct datum *datum = key;

	return (datum->address + datum->pid) * GOLDEN >> 32;
}

static int compare_addresses(const struct datum *a, const struct datum *b)
{
	return order_of(a->pid, b->pid)		    ?:
		       order_of(a->execs, b->execs) ?:
						      order_of(a->address, b->address);
}

static int same_datum(const void *a, const void *b)
{
	return !compare_addresses(a, b);
}

static void add_latency(struct latency *latency, uint32_t cycles)
{
	latency->samples++;
	latency->sum += cycles;
	latency->max = MAX(latency->max, cycles);
}

void count_sample(struct sampled_event *event, const struct pmcpin_pebs_record *record,
		  const struct place *place, struct binary *data, uint64_t data_offset)
{
	struct datum key = { record->address, record->pid, record->execs, .binary = data,
			     .offset = data_offset };
	struct spot *spot = entry_for(&event->places, &(struct spot){ .place = place },
				      sizeof(*spot), hash_spot, same_spot);
	struct datum *datum;

	spot->samples++;
	event->samples++;
	event->unplaced += !place->binary;
	if (!(record->fields & PMCPIN_PEBS_ADDRESS))
		return;

	datum = entry_for(&event->data, &key, sizeof(key), hash_datum, same_datum);
	datum->samples++;
	if (datum->binary != data || datum->offset != data_offset)
		datum->binary = NULL;
	if (record->fields & PMCPIN_PEBS_LATENCY) {
		add_latency(&datum->latency, record->latency);
		event->has_latency = true;
	}
	if (record->fields & PMCPIN_PEBS_SOURCE) {
		unsigned int code = source_code(event->encoding, record->source);

		datum->sources |= 1U << code;
		add_latency(&event->by_source[code], record->latency);
	}
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : order_of(!a, !b);
}

static int compare_binaries(const struct binary *a, const struct binary *b)
{
	if (!a || !b)
		return order_of(!a, !b);
	return strcmp(a->path, b->path) ?: strcmp(a->build_id, b->build_id);
}

/* What qsort() passes is the address of a pointer. */
static const struct spot *spot_at(const void *element)
{
	return *(void *const *)element;
}

static int compare_origins(const struct origin *a, const struct origin *b)
{
	int order = compare_texts(a->file, b->file) ?: order_of(a->line, b->line);

	order = order ?: order_of(a->offset, b->offset);
	return order ?: order_of(a->number, b->number);
}

static int by_function(const void *first, const void *second)
{
	const struct place *a = spot_at(first)->place, *b = spot_at(second)->place;
	int order = compare_binaries(a->binary, b->binary);

	order = order ?: compare_texts(a->function, b->function);
	return order ?: compare_origins(&a->origin, &b->origin);
}

/* Without a line, each instruction stands for itself. */
static int by_line(const void *first, const void *second)
{
	const struct place *a = spot_at(first)->place, *b = spot_at(second)->place;
	int order = by_function(first, second) ?: compare_texts(a->file, b->file);

	return order ?: a->file ? order_of(a->line, b->line) : order_of(a->offset, b->offset);
}

static int by_samples(const void *first, const void *second)
{
	return order_of(spot_at(second)->samples, spot_at(first)->samples) ?:
									     by_line(first, second);
}

static int by_latency(const void *first, const void *second)
{
	const struct datum *a = *(void *const *)first, *b = *(void *const *)second;
	int order = order_of(b->latency.sum, a->latency.sum) ?: order_of(b->samples, a->samples);

	return order ?: compare_addresses(a, b);
}

static void sort(struct tally *tally, int (*compare)(const void *, const void *))
{
	if (tally->nr)
		qsort(tally->all, tally->nr, sizeof(void *), compare);
}

/* @places is in the order of by_line(). */
static void merge(struct tally *merged, const struct tally *places,
		  int (*compare)(const void *, const void *))
{
	struct spot *sum = NULL;

	for (size_t i = 0; i < places->nr; i++) {
		const struct spot *spot = places->all[i];

		if (!sum || compare(&places->all[i - 1], &places->all[i])) {
			sum = must(calloc(1, sizeof(*sum)));
			sum->place = spot->place;
			add_entry(merged, sum);
		}
		sum->samples += spot->samples;
	}
	sort(merged, by_samples);
}

void rank_event(struct profile *profile, struct sampled_event *event)
{
	sort(&event->places, by_line);
	merge(&event->functions, &event->places, by_function);
	merge(&event->lines, &event->places, by_line);
	sort(&event->data, by_latency);
	for (size_t i = 0; i < rows_shown(profile, &event->data); i++) {
		struct datum *datum = event->data.all[i];

		if (datum->binary && datum->binary->path[0] == '/')
			datum->variable = find_variable(&profile->symbolizer, datum->binary,
							datum->offset, &datum->in_variable);
	}
}
