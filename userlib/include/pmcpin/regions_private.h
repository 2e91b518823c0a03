/* SPDX-License-Identifier: MIT */
/* What a marker compiles to. Only <pmcpin/regions.h> may use this. */
#ifndef PMCPIN_REGIONS_PRIVATE_H
#define PMCPIN_REGIONS_PRIVATE_H

#ifdef __cplusplus
extern "C" {
#endif

/* NULL while the markers are off. It is not for C to call. */
extern __attribute__((__visibility__("default"))) const void *pmcpin_marker;

#ifdef __cplusplus
}
#endif

/* clang-format off */
/*
 * One statement, so that a marker has the same instructions with any compiler and its cost can be
 * subtracted exactly. It steps over the red zone, and the library's return steps back.
 */
#define PMCPIN_ASM_CALL_MARKER(site) \
	"cmp{q $0, %[marker]| qword ptr %[marker], 0}\n" \
	"je 9f\n" \
	"lea {%[" #site "], %%rcx|rcx, %[" #site "]}\n" \
	"mov{q %[tag], %%rdx| rdx, %[tag]}\n" \
	"lea {-128(%%rsp), %%rsp|rsp, [rsp-128]}\n" \
	"call {*%[marker]|qword ptr %[marker]}\n" \
	"9:\n"
#define PMCPIN_ASM_CLOBBERS "rax", "rcx", "rdx", "r9", "r10", "r11", "cc", "memory"

/* Given the choice, clang would store the tag in memory. */
#ifdef __clang__
#define PMCPIN_ASM_ANYWHERE "re"
#else
#define PMCPIN_ASM_ANYWHERE "rem"
#endif

#ifdef __x86_64__
#define PMCPIN_ASM_MARK(at, number) \
	__asm__ __volatile__(PMCPIN_ASM_CALL_MARKER(site) \
			     : [site] "+m"(at) \
			     : [marker] "m"(pmcpin_marker), [tag] PMCPIN_ASM_ANYWHERE(number) \
			     : PMCPIN_ASM_CLOBBERS)
#else
#define PMCPIN_ASM_MARK(at, number) \
	do { \
		const uint64_t pmcpin_tag_ = number; \
		__asm__ __volatile__("" : : : "memory"); \
		if (__builtin_expect(!!pmcpin_marker, 0)) \
			pmcpin_mark(&(at), pmcpin_tag_); \
	} while (0)
#endif

#ifdef PMCPIN_DISABLE
#define PMCPIN_ASM_PREPARE ((void)0)
#define PMCPIN_ASM_MARKER(word, name, tag) \
	do { \
		(void)(word); \
		(void)sizeof(name); \
		(void)PMCPIN_ASM_TAG(tag); \
	} while (0)
#else
/* Without optimisation, clang would make jumps of a do-while. */
#define PMCPIN_ASM_PREPARE ((void)pmcpin_regions_prepare())
#define PMCPIN_ASM_MARKER(word, name, tag) \
	__extension__({ \
		static struct pmcpin_site pmcpin_site_ = { word, name /* a string literal */ }; \
		PMCPIN_ASM_MARK(pmcpin_site_, PMCPIN_ASM_TAG(tag)); \
	})
#endif

/* The assertion is for its message. Only a literal can follow "". */
#define PMCPIN_ASM_NAMED(word, name, tag) \
	__extension__({ \
		PMCPIN_ASM_ASSERT(__builtin_constant_p(name), "a name must be a string literal"); \
		PMCPIN_ASM_MARKER(word, "" name, tag); \
	})
/* clang-format on */

#ifdef __cplusplus
#include <pmcpin/regions_private.hpp>
#else
#define PMCPIN_ASM_ASSERT   _Static_assert
#define PMCPIN_ASM_NULL	    0
#define PMCPIN_ASM_TAG(tag) ((uint64_t)(tag))
#endif

#endif /* PMCPIN_REGIONS_PRIVATE_H */
