/* SPDX-License-Identifier: MIT */
/* What is known of each CPU model, apart from the names of its events. */
#ifndef PMCPIN_CORE_MODEL_H
#define PMCPIN_CORE_MODEL_H

#include "counters.h"
#include "sizes.h"

/* The fields of the event selector, PERFEVTSEL. */
#define SELECT_CODE	0xffULL
#define SELECT_UMASK	0xff00ULL
#define SELECT_EDGE	(1ULL << 18)
#define SELECT_PC	(1ULL << 19)
#define SELECT_ANY	(1ULL << 21)
#define SELECT_INV	(1ULL << 23)
#define SELECT_CMASK	0xff000000ULL
#define SELECT_IN_TX	(1ULL << 32)	/* Intel */
#define SELECT_IN_TX_CP (1ULL << 33)	/* Intel */
#define SELECT_EQ	(1ULL << 36)	/* Intel */
#define SELECT_UMASK2	(0xffULL << 40) /* Intel */
#define SELECT_CODE2	(0xfULL << 32)	/* AMD */
#define SELECT_CONTROL	0x530000ULL	/* USR, OS, INT and EN, which are the module's */

#define CPUID_HYGON	   0x6f677948 /* leaf 0, EBX */
#define CPUID_HYPERVISOR   (1U << 31) /* leaf 1, ECX */
#define CPUID_PERFCTR_CORE (1U << 23) /* leaf 0x80000001, ECX */

/* The event may be barred from some counter: with a unit mask, and without one. */
#define CONSTRAINED_MASKED 1
#define CONSTRAINED_PLAIN  2

/* One model. It holds no pointer, so that loading the library relocates nothing of it. */
struct pmcpin_table {
	char name[20];
	char libpfm[20];			 /* libpfm4's name for it, or empty */
	uint8_t vendor, family, model, stepping; /* of one CPU that it is for */
	uint16_t general, fixed;		 /* that CPU's counters, with SMT on */
	bool umask2;
	uint16_t first_rule, nr_rules;
	uint16_t first_register, nr_registers;
	uint8_t constrained[256]; /* by event code, CONSTRAINED_* */
};

struct pmcpin_cpu {
	struct pmcpin_info info;
	const struct pmcpin_table *table; /* of info.cores[0], or NULL */
	bool named;			  /* it is a model, and not this machine */
};

/* An event that needs an auxiliary register, such as an offcore-response MSR. */
struct pmcpin_aux_register {
	uint16_t selector, msr;
};

/* These return NULL if there is none. */
const struct pmcpin_table *pmcpin_table_at(unsigned int index);
const struct pmcpin_table *pmcpin_table_for(const struct pmcpin_info *info); /* its cores[0] */
const struct pmcpin_table *pmcpin_table_of_type(const struct pmcpin_table *core, uint32_t type);
const struct pmcpin_aux_register *pmcpin_table_register(const struct pmcpin_table *table,
							unsigned int index);

/* Describe a CPU as if it had only one of its core types. Returns false if it lacks that type. */
bool pmcpin_cpu_of_type(struct pmcpin_cpu *view, const struct pmcpin_cpu *cpu, uint32_t type);

/* A mask of the counters that can count an encoding. */
uint64_t pmcpin_legal_counters(const struct pmcpin_cpu *cpu, uint64_t config);
/* A mask of general counters, which may have more than the CPU does. */
uint32_t pmcpin_table_counters(const struct pmcpin_table *table, uint64_t config);
uint64_t pmcpin_table_bit(const struct pmcpin_table *table);

/* As &pmcpin_table.constrained, but valid for every core type, and for a CPU with no table. */
const uint8_t *pmcpin_constrained(const struct pmcpin_cpu *cpu);

/* Unless this is true, any general counter will do. This shortcut keeps an open cheap. */
static inline bool may_be_constrained(const uint8_t *constrained, uint32_t config)
{
	uint8_t when = constrained[config & SELECT_CODE];

	return __builtin_expect(when, 0) && (config & SELECT_UMASK || when & CONSTRAINED_PLAIN);
}

/* AMD's Bulldozer, unless a hypervisor leaves it only the four counters of its forerunners. */
static inline bool has_family_15_rules(const struct pmcpin_info *info)
{
	return info->family == 0x15 && info->vendor == PMCPIN_VENDOR_AMD &&
	       info->cores[0].general > 0xf;
}

static inline bool is_pair(const struct pmcpin_info *info, uint64_t config)
{
	return (config & (SELECT_CODE | SELECT_CODE2)) == 0x003 &&
	       info->cores[0].features & PMCPIN_CORE_PAIRS;
}

static inline bool is_hybrid(const struct pmcpin_cpu *cpu)
{
	return __builtin_expect(cpu->info.cores[0].type, 0);
}

/* In events/, and also for the command. After a failure, @cpu is good enough to parse with. */
int pmcpin_cpu_from_cpuid(struct pmcpin_cpu *cpu, struct pmcpin_error *why);

#endif /* PMCPIN_CORE_MODEL_H */
