/* SPDX-License-Identifier: MIT */
/*
 * The address spaces of the recorded processes. Samples come in batches, of which we know
 * only that they were taken since a certain time. An address that has had two mappings
 * since then gets no name.
 *
 * Nothing reports munmap(). For code that is harmless, since other code must be mapped
 * before it runs. For data it is not, so only what stays to the end is kept: the program
 * itself, its heap and its stack.
 */
#ifndef PROFILE_ADDRESS_SPACES_H
#define PROFILE_ADDRESS_SPACES_H

#include <stddef.h>

#include "objects.h"

struct region {
	uint64_t start, end;
	uint64_t bias;		 /* an address minus this is an offset in the object */
	uint64_t since, covered; /* when it came, and when another took all its addresses, or 0 */
	struct object *object;
};

enum {
	DATA_PROGRAM,
	DATA_HEAP,
	DATA_STACK,
	NR_DATA_REGIONS
};

/* In place of a number of execs, where a process has only one space at a time. */
#define ANY_EXECS UINT32_MAX

/* The address space of one process, from a fork or an exec on. */
struct space {
	uint32_t pid, execs;
	unsigned int nr_threads;
	bool awaits_program;
	uint64_t ended;	     /* when, or 0 */
	struct region *code; /* the oldest first */
	size_t nr_code;
	struct region data[NR_DATA_REGIONS];
	struct space *next;
};

/* Starts as zeros. All times are monotonic_ns(). */
struct spaces {
	struct space *first;
	uint64_t settled; /* samples from before this have been dealt with */
};

/* It has one thread, and the mappings of @parent if there is one. The pid's last space ends. */
struct space *new_space(struct spaces *spaces, uint32_t pid, uint32_t execs,
			const struct space *parent, uint64_t time);

/* The pid's space that has not ended, or NULL. */
struct space *live_space(const struct spaces *spaces, uint32_t pid);

/* The space that a sample is from, or NULL if that is in doubt. */
const struct space *space_of_sample(const struct spaces *spaces, uint32_t pid, uint32_t execs);

void note_mapping(struct space *space, const struct mapped *mapped, bool of_program);

/* These give NULL if the address is unknown or in doubt. */
const struct region *code_at(const struct spaces *spaces, const struct space *space,
			     uint64_t address);
const struct region *data_at(const struct space *space, uint64_t address);

/* No more samples from before @time will come. Forgets what only they could need. */
void settle_spaces(struct spaces *spaces, uint64_t time);

/* Forget every space, since a change has been missed. */
void forget_spaces(struct spaces *spaces);

#endif /* PROFILE_ADDRESS_SPACES_H */
