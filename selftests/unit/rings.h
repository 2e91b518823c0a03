/* SPDX-License-Identifier: GPL-2.0 */
/* Rings made up for tests, with known work between the markers. */
#ifndef SELFTESTS_UNIT_RINGS_H
#define SELFTESTS_UNIT_RINGS_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "../../userlib/util/trace_format.h"

#define NR_COUNTS    2
#define COUNTER_MASK ((1ULL << 48) - 1)
#define MARKER_WORK  40
#define PAUSE_WORK   90
#define SAVED	     0 /* as a capacity */

#define EVENT(name, config) "{\"name\":\"" name "\",\"config\":\"" config "\",\"user\":true}"
#define DESCRIPTION(backend, events)                                                              \
	"{\"version\":1,\"node\":{\"host\":\"lab\",\"tsc_hz\":2000000000},\"backend\":\"" backend \
	"\",\"backend_reason\":\"\",\"events\":[" events "]}"

struct made_entry {
	struct trace_entry entry;
	uint64_t counts[NR_COUNTS];
};

/* A unit of work is an instruction, two ticks and three cycles. */
struct made_ring {
	struct trace_header header;
	struct made_entry now, *entries;
	uint64_t nr;
	uint32_t names_size;
};

/* The counters are about to wrap. */
static inline struct made_ring *new_ring(uint32_t pid, uint32_t tid)
{
	struct made_ring *ring = calloc(1, sizeof(*ring));

	ring->header = (struct trace_header){
		.version = TRACE_VERSION,
		.flags = TRACE_HAS_TALLIES,
		.nr_counts = NR_COUNTS,
		.pid = pid,
		.tid = tid,
		.thread_name = "worker",
		.masks = { COUNTER_MASK, COUNTER_MASK },
		.marker_cost = { 2 * MARKER_WORK, MARKER_WORK, 3 * MARKER_WORK },
		.pause_cost = { 2 * PAUSE_WORK, PAUSE_WORK, 3 * PAUSE_WORK },
		.description = DESCRIPTION("module", EVENT("instructions",
							   "0xc0") "," EVENT("cycles", "0x3c")),
		.ended = 1,
	};
	memcpy(ring->header.magic, TRACE_MAGIC, sizeof(ring->header.magic));
	ring->now.entry.tsc = 1ULL << 40;
	ring->now.counts[0] = COUNTER_MASK - 500;
	ring->now.counts[1] = COUNTER_MASK - 900;
	return ring;
}

static inline void free_ring(struct made_ring *ring)
{
	free(ring->entries);
	free(ring);
}

static inline void work(struct made_ring *ring, uint64_t units)
{
	ring->now.entry.tsc += 2 * units;
	ring->now.counts[0] = (ring->now.counts[0] + units) & COUNTER_MASK;
	ring->now.counts[1] = (ring->now.counts[1] + 3 * units) & COUNTER_MASK;
}

static inline void interrupt(struct made_ring *ring, uint64_t ticks)
{
	ring->now.entry.tsc += ticks;
	ring->now.entry.earlier_entries = ++ring->now.entry.kernel_entries;
}

static inline uint32_t number_of(struct made_ring *ring, const char *name)
{
	char *names = ring->header.names;
	uint32_t number = 1, at = 0;

	for (; at < ring->names_size; at += trace_name_size(names + at), number++) {
		if (!strcmp(names + at, name))
			return number;
	}
	memcpy(names + at, name, strlen(name));
	ring->names_size += trace_name_size(name);
	return number;
}

/* A NULL @name is number 0. */
static inline void mark(struct made_ring *ring, enum mark_kind kind, const char *name, uint64_t tag)
{
	work(ring, kind == MARK_PAUSE ? PAUSE_WORK : MARKER_WORK);
	if (powerof2(ring->nr))
		ring->entries = realloc(ring->entries, (2 * ring->nr + 1) * sizeof(ring->now));
	ring->now.entry.site = kind + (name ? number_of(ring, name) : 0) * MARK_KINDS;
	ring->now.entry.tag = tag;
	ring->entries[ring->nr++] = ring->now;
}

static inline void begin(struct made_ring *ring, const char *name)
{
	mark(ring, MARK_BEGIN, name, 0);
}

static inline void end(struct made_ring *ring, uint64_t tag)
{
	mark(ring, MARK_END, NULL, tag);
}

static inline void pass(struct made_ring *ring, const char *name, uint64_t units, uint64_t tag)
{
	begin(ring, name);
	work(ring, units);
	end(ring, tag);
}

/* Five entries: msg has 7 of its own, and in it parse has 100 and book 200 and @extra. */
static inline void message(struct made_ring *ring, uint64_t tag, uint64_t extra)
{
	begin(ring, "msg");
	work(ring, 7);
	begin(ring, "parse");
	work(ring, 100);
	mark(ring, MARK_NEXT, "book", tag);
	work(ring, 200 + extra);
	end(ring, tag);
	end(ring, tag);
}

/* Of an entry's place in a file that has all counts. */
static inline size_t offset_of_entry(uint64_t place)
{
	return sizeof(struct trace_header) + place * sizeof(struct made_entry);
}

/* The file's bytes, for free(). */
static inline char *image_of(struct made_ring *ring, uint64_t capacity, size_t *size)
{
	struct trace_header *header = &ring->header;
	size_t stride = trace_stride(header->nr_counts);
	char *image;

	header->capacity = capacity;
	header->head = ring->nr;
	header->names_seal =
		ring->names_size | (uint64_t)trace_hash(header->names, ring->names_size) << 32;
	header->check = trace_header_hash(header);
	*size = sizeof(*header) + (capacity ?: ring->nr) * stride;
	image = calloc(1, *size);
	memcpy(image, header, sizeof(*header));
	for (uint64_t i = 0; i < ring->nr; i++) {
		struct made_entry sealed = ring->entries[i];

		sealed.entry.seal = i + 1;
		if (!capacity)
			sealed.entry.seal = trace_hash(&sealed, stride);
		memcpy(image + sizeof(*header) + (i & (capacity - 1)) * stride, &sealed, stride);
	}
	return image;
}

static inline void write_image(const char *path, const char *image, size_t size)
{
	FILE *file = fopen(path, "w");

	if (!file || fwrite(image, 1, size, file) != size || fclose(file))
		abort();
}

/* This frees the ring. */
static inline void write_ring(struct made_ring *ring, uint64_t capacity, const char *path)
{
	size_t size;
	char *image = image_of(ring, capacity, &size);

	write_image(path, image, size);
	free(image);
	free_ring(ring);
}

#endif
