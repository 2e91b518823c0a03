/* SPDX-License-Identifier: MIT */
/* CPUID without <cpuid.h>, since clang's does not assemble with -masm=intel. */
#ifndef PMCPIN_CORE_CPUID_H
#define PMCPIN_CORE_CPUID_H

#include <stdint.h>

#define CPUID_INTEL    0x756e6547 /* leaf 0, EBX */
#define CPUID_AMD      0x68747541
#define CPUID_OSXSAVE  (1U << 27) /* leaf 1, ECX */
#define CPUID_EXTENDED 0x80000000

struct pmcpin_leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* For a leaf that the CPU is known to have. */
static inline struct pmcpin_leaf raw_cpuid(uint32_t number, uint32_t subleaf)
{
	struct pmcpin_leaf leaf;

	__asm__ __volatile__("cpuid"
			     : "=a"(leaf.eax), "=b"(leaf.ebx), "=c"(leaf.ecx), "=d"(leaf.edx)
			     : "0"(number), "2"(subleaf));
	return leaf;
}

/* Zeros for a leaf that the CPU lacks. */
static inline struct pmcpin_leaf checked_cpuid(uint32_t number, uint32_t subleaf)
{
	if (raw_cpuid(number & CPUID_EXTENDED, 0).eax < number)
		return (struct pmcpin_leaf){ 0 };
	return raw_cpuid(number, subleaf);
}

#endif
