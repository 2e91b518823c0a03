/* SPDX-License-Identifier: GPL-2.0 */
/* What the manual's fragments of C may use without declaring it. */
#include <err.h>
#include <inttypes.h>
#include <pmcpin.h>
#include <pmcpin/measure.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

struct message {
	uint64_t id;
};

extern struct pmcpin_set *set;
extern struct pmcpin_error why;
extern struct pmcpin_recorder *recorder;
extern struct pmcpin_cpu *cpu;
extern struct pmcpin_list *list;
extern uint64_t values[PMCPIN_MAX_COUNTERS], key, sum;
extern struct message message;
extern struct book book;
extern int rounds;
extern bool was_slow;
extern void *argument;

bool receive(struct message *message);
void handle(const void *first, ...);
void prepare(void);
void work(void);
uint64_t hash(uint64_t key);
void function(void *argument);
void keep(const void *entries, size_t n);
