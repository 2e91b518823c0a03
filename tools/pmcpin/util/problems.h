/* SPDX-License-Identifier: MIT */
/* A list of things that went wrong, each with a code for programs and a sentence for people. */
#ifndef PROBLEMS_H
#define PROBLEMS_H

#include <stdint.h>

struct json_object;

/* Starts as zeros. */
struct problems {
	struct problem {
		const char *code;
		char *text;
	} *list;
	unsigned int nr;
};

/* The text is "cause; cure", or only the cause if @cure is NULL. */
__attribute__((format(printf, 4, 5))) void add_problem(struct problems *problems, const char *code,
						       const char *cure, const char *format, ...);

/* Add the reasons for PMCPIN_DISTURBED_*, other than NOT_HELD. */
void find_disturbances(uint32_t disturbed, struct problems *problems);

/* Add them to a JSON object, as an array. */
void put_problems(struct json_object *parent, const char *key, const struct problems *problems);

#endif /* PROBLEMS_H */
