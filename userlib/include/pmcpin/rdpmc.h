/* SPDX-License-Identifier: MIT */
/*
 * Bare reads of a counter. They check nothing, and raise SIGSEGV in a thread
 * that is not attached to a set.
 *
 * Every read is a compiler barrier. Results are taken as unsigned long because
 * rdpmc clears the upper halves itself, which the compiler would do again.
 */
#ifndef PMCPIN_RDPMC_H
#define PMCPIN_RDPMC_H

#include <stdint.h>

/* The library compiles these headers once more with this empty, to export each function. */
#ifndef PMCPIN_UNLESS_EXPORTED
#define PMCPIN_UNLESS_EXPORTED(specifiers) specifiers
#endif
#define PMCPIN_INLINE  PMCPIN_UNLESS_EXPORTED(static inline __attribute__((__always_inline__)))
#define PMCPIN_PRIVATE static inline __attribute__((__always_inline__))

#ifdef __cplusplus
extern "C" {
#endif

/**
 * pmcpin_rdpmc() - read a counter, unordered against the instructions around it
 * @ecx: PMCPIN_PMC(n), PMCPIN_FIXED(n) or the result of pmcpin_ecx()
 *
 * Return: the register. Only a difference has a meaning; see pmcpin_delta().
 */
PMCPIN_INLINE uint64_t pmcpin_rdpmc(uint32_t ecx)
{
	unsigned long low, high;

	__asm__ __volatile__("rdpmc" : "=a"(low), "=d"(high) : "c"(ecx) : "memory");
	return (uint64_t)high << 32 | low;
}

/**
 * pmcpin_rdpmc32() - read the low half of a counter
 * @ecx: as for pmcpin_rdpmc()
 *
 * Return: a value to subtract from a later one as uint32_t, with no mask.
 */
PMCPIN_INLINE uint32_t pmcpin_rdpmc32(uint32_t ecx)
{
	return (uint32_t)pmcpin_rdpmc(ecx);
}

/**
 * pmcpin_rdpmc_lfence() - read after earlier instructions finish and before later ones start
 * @ecx: as for pmcpin_rdpmc()
 *
 * Return: as pmcpin_rdpmc().
 */
PMCPIN_INLINE uint64_t pmcpin_rdpmc_lfence(uint32_t ecx)
{
	unsigned long low, high;

	__asm__ __volatile__("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(ecx) : "memory");
	return (uint64_t)high << 32 | low;
}

/**
 * pmcpin_rdpmc32_lfence() - the low half of pmcpin_rdpmc_lfence()
 * @ecx: as for pmcpin_rdpmc()
 *
 * Return: as pmcpin_rdpmc32().
 */
PMCPIN_INLINE uint32_t pmcpin_rdpmc32_lfence(uint32_t ecx)
{
	return (uint32_t)pmcpin_rdpmc_lfence(ecx);
}

/**
 * pmcpin_serialize() - finish all earlier instructions and stores, by cpuid
 *
 * It is slow, and in a virtual machine it exits to the hypervisor.
 */
PMCPIN_INLINE void pmcpin_serialize(void)
{
	uint32_t leaf = 0;

	__asm__ __volatile__("cpuid" : "+a"(leaf) : : "ebx", "ecx", "edx", "memory");
}

/**
 * pmcpin_rdpmc_serial() - read between two calls of pmcpin_serialize()
 * @ecx: as for pmcpin_rdpmc()
 *
 * Return: as pmcpin_rdpmc().
 */
PMCPIN_INLINE uint64_t pmcpin_rdpmc_serial(uint32_t ecx)
{
	uint64_t value;

	pmcpin_serialize();
	value = pmcpin_rdpmc(ecx);
	pmcpin_serialize();
	return value;
}

/**
 * pmcpin_rdpmc32_serial() - the low half of pmcpin_rdpmc_serial()
 * @ecx: as for pmcpin_rdpmc()
 *
 * Return: as pmcpin_rdpmc32().
 */
PMCPIN_INLINE uint32_t pmcpin_rdpmc32_serial(uint32_t ecx)
{
	return (uint32_t)pmcpin_rdpmc_serial(ecx);
}

/**
 * pmcpin_rdpmc_array() - store bare reads of several counters
 * @ecx: the counters, as from pmcpin_ecx_array()
 * @values: where to put what pmcpin_rdpmc() would return for each
 * @n: how many; a constant up to 8 leaves no loop
 */
PMCPIN_INLINE void pmcpin_rdpmc_array(const uint32_t *ecx, uint64_t *values, unsigned int n)
{
	/* Storing the halves saves joining them; volatile keeps the compiler from doing so. */
	typedef volatile uint32_t __attribute__((__may_alias__)) half_t;
	half_t *halves = (half_t *)values;
	uint32_t low, high;
	unsigned int i;

#pragma GCC unroll 8
	for (i = 0; i < n; i++) {
		__asm__ __volatile__("rdpmc" : "=a"(low), "=d"(high) : "c"(ecx[i]) : "memory");
		*halves++ = low;
		*halves++ = high;
	}
}

#ifdef __cplusplus
}
#endif

#endif /* PMCPIN_RDPMC_H */
