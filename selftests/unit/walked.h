/* SPDX-License-Identifier: GPL-2.0 */
/* All that the reader makes of one ring, for its test and its fuzzer. */
#ifndef SELFTESTS_UNIT_WALKED_H
#define SELFTESTS_UNIT_WALKED_H

#include "rings/passes.h"
#include "rings.h"

#define MAX_WALKED 256

struct walked {
	const char *problem; /* with the file as a whole */
	uint64_t flaws[NR_FLAWS], nr_flaws;
	uint32_t nr, nr_open;
	bool rootless;
	bool is_absurd; /* some pass breaks a rule that holds for any file */
	struct walked_pass {
		char name[8];
		uint64_t tag, start, end, counted, kernel_entries, switches;
		uint64_t total[1 + NR_COUNTS], self[1 + NR_COUNTS];
	} passes[MAX_WALKED]; /* the first ones */
};

static inline void keep_pass(struct walk *walk, struct pass *pass)
{
	unsigned int nr = 1 + (pass->counted ? walk->ring->header->nr_counts : 0);
	struct walked *walked = walk->user;
	struct walked_pass kept = { "",
				    pass->tag,
				    pass->tsc_start,
				    pass->tsc_end,
				    pass->counted,
				    pass->kernel_entries,
				    .switches = pass->switches };

	snprintf(kept.name, sizeof(kept.name), "%.7s", walk->ring->names[pass->name]);
	memcpy(kept.total, pass->total, MIN(nr * sizeof(uint64_t), sizeof(kept.total)));
	memcpy(kept.self, pass->self, MIN(nr * sizeof(uint64_t), sizeof(kept.self)));
	walked->is_absurd |= pass->name > walk->ring->nr_names || kept.end < kept.start ||
			     kept.total[0] > kept.end - kept.start || kept.self[0] > kept.total[0];
	if (walked->nr < MAX_WALKED)
		walked->passes[walked->nr] = kept;
	walked->nr++;
}

static inline void walk_file(struct walked *walked, const char *folder, const char *name)
{
	struct ring ring;
	struct walk walk = { &ring, NULL, keep_pass, .user = walked };

	*walked = (struct walked){ .problem = open_ring(&ring, folder, name) };
	if (walked->problem)
		return;
	walk_ring(&walk);
	for (int i = 0; i < NR_FLAWS; i++) {
		walked->flaws[i] = walk.flaws[i];
		walked->nr_flaws += walk.flaws[i];
	}
	walked->nr_open = walk.depth;
	walked->rootless = walk.rootless;
	end_walk(&walk);
	close_ring(&ring);
}

/* A ring with every kind of entry. */
static inline struct made_ring *varied_ring(unsigned int nr_messages)
{
	struct made_ring *ring = new_ring(1, 1);

	begin(ring, "main");
	mark(ring, MARK_PAUSE, NULL, 0);
	work(ring, 1234);
	mark(ring, MARK_RESUME, NULL, 0);
	for (unsigned int i = 0; i < nr_messages; i++) {
		message(ring, i, i);
		interrupt(ring, 1000);
	}
	end(ring, 99);
	return ring;
}

/* After a change, so that it gets past the checksums. */
static inline void seal_again(char *image, size_t size)
{
	struct trace_header *header = (void *)image;
	size_t stride = trace_stride(header->nr_counts % (PMCPIN_MAX_COUNTERS + 1));
	uint32_t used = (uint32_t)header->names_seal, number = 0;

	header->check = trace_header_hash(header);
	if (used <= TRACE_NAMES_SIZE)
		header->names_seal = used | (uint64_t)trace_hash(header->names, used & ~3U) << 32;
	for (size_t at = sizeof(*header); !header->capacity && at + stride <= size; at += stride) {
		struct trace_entry *entry = (void *)(image + at);

		entry->seal = ++number;
		entry->seal = trace_hash(entry, stride);
	}
}

/* Most of a header is unused. This gives an offset in the rest of a file, for any @number. */
static inline size_t telling_offset(size_t size, size_t number)
{
	const size_t start = offsetof(struct trace_header, description) + 16;
	const size_t middle =
		offsetof(struct trace_header, names) + 32 - offsetof(struct trace_header, head);

	number %= start + middle + size - sizeof(struct trace_header);
	if (number < start)
		return number;
	if (number < start + middle)
		return number - start + offsetof(struct trace_header, head);
	return number - start - middle + sizeof(struct trace_header);
}

#endif
