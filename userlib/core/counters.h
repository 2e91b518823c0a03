/* SPDX-License-Identifier: MIT */
/* Counters and groups of them, with their masks and names. A counter's number is rdpmc's ECX. */
#ifndef PMCPIN_CORE_COUNTERS_H
#define PMCPIN_CORE_COUNTERS_H

#include <pmcpin.h>
#include <stdbool.h>

/* A mask of counters has pmcN in bit N, and fixedN in bit FIXED_SHIFT + N. */
#define FIXED_SHIFT 32
#define ANY_GENERAL 0xffffffffULL

/* A short text, returned by value so that it can be made inside an argument list. */
struct pmcpin_words {
	char text[64];
};

struct pmcpin_words pmcpin_counter_name(uint32_t ecx);	 /* "pmc2", "fixed1" or "metrics" */
struct pmcpin_words pmcpin_counter_names(uint64_t mask); /* "pmc0-pmc3, fixed1" */

/* Append the set bits to a string, as far as they fit: "0-3,8", with @prefix before each number. */
void pmcpin_append_ranges(char *text, size_t size, const uint64_t *bits, unsigned int nr_bits,
			  const char *prefix, const char *separator);
void pmcpin_append_counters(char *text, size_t size, uint64_t mask, const char *separator);

#define RAW_NAME_SIZE sizeof("rffffffffffffffff:uk")

/* The events that a set counts together, each on its counter. One allocation, for free(). */
struct pmcpin_group {
	unsigned int nr;
	bool raw; /* it was given as encodings */
	struct pmcpin_counter counters[PMCPIN_MAX_COUNTERS];
	union {
		const char *names[PMCPIN_MAX_COUNTERS]; /* they point into text */
		char raw_names[PMCPIN_MAX_COUNTERS][RAW_NAME_SIZE];
	};
	char text[];
};

/* As pmcpin_name(). A raw change has to be cheap, so its events are named only when asked for. */
const char *pmcpin_group_name(const struct pmcpin_group *group, unsigned int index);

/* The entry of cores[] for a core type, or NULL. */
const struct pmcpin_core_info *pmcpin_core_of(const struct pmcpin_info *info, uint32_t type);

static inline bool is_fixed(uint32_t ecx)
{
	return ecx & PMCPIN_FIXED(0);
}

static inline bool is_general(uint32_t ecx)
{
	return !is_fixed(ecx) && ecx != PMCPIN_METRICS;
}

static inline uint32_t counter_number(uint32_t ecx)
{
	return ecx & ~PMCPIN_FIXED(0);
}

/* The mask of one counter. It is empty if no CPU could have that counter. */
static inline uint64_t counter_mask(uint32_t ecx)
{
	if (counter_number(ecx) >= FIXED_SHIFT)
		return 0;
	return 1ULL << (counter_number(ecx) + (is_fixed(ecx) ? FIXED_SHIFT : 0));
}

static inline uint32_t counter_at(unsigned int bit)
{
	return bit < FIXED_SHIFT ? PMCPIN_PMC(bit) : PMCPIN_FIXED(bit - FIXED_SHIFT);
}

static inline uint64_t join_counters(uint32_t general, uint32_t fixed)
{
	return (uint64_t)fixed << FIXED_SHIFT | general;
}

static inline uint64_t present_counters(const struct pmcpin_core_info *core)
{
	return join_counters(core->general, core->fixed);
}

static inline uint64_t withheld_counters(const struct pmcpin_core_info *core)
{
	return join_counters(core->general_withheld, core->fixed_withheld);
}

#endif /* PMCPIN_CORE_COUNTERS_H */
