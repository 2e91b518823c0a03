/* SPDX-License-Identifier: MIT */
/* A result that stat saved as JSON, as far as diff needs it. */
#ifndef SAVED_H
#define SAVED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every text is printable. One that the file does not have reads "unknown". */

struct saved_count {
	char *name;
	char *encoding; /* config, aux and modes */
	bool counted;
	uint64_t value;
};

struct saved_fact {
	const char *name;
	char *text;
	bool must_agree; /* for two results to be comparable */
};

#define NR_FACTS 13

struct saved {
	char *path;
	char *flaw;	 /* why it cannot be compared with anything, or NULL */
	uint64_t status; /* the command's exit status; 0 if unknown */
	struct saved_count *counts;
	size_t nr_counts;
	struct saved_fact facts[NR_FACTS];
};

/* "-" is standard input. Dies, naming the file, if it is unreadable or damaged. */
void read_saved(struct saved *saved, const char *path);

#endif /* SAVED_H */
