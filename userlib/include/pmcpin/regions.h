/* SPDX-License-Identifier: MIT */
/*
 * Mark the stages of a program, and leave the markers in.
 *
 *	PMCPIN_BEGIN("parse");
 *	parse(&message);
 *	PMCPIN_NEXT("book", message.id);
 *	update(&book, &message);
 *	PMCPIN_END(message.id);
 *
 * They are off unless the program starts under pmcpin trace, or with PMCPIN_TRACE naming a
 * folder; PMCPIN_EVENTS then lists the events. Any thread may use them, and regions nest. A
 * region has to end in the thread that began it. With -DPMCPIN_DISABLE nothing is left of them,
 * and the library need not be linked. A tag is evaluated once in every case.
 *
 * A thread's first marker sets it up, which calls malloc(). Later ones are async-signal-safe.
 * None may be passed in the child of a vfork(), and a child that a signal handler forks must not
 * return from that.
 */
#ifndef PMCPIN_REGIONS_H
#define PMCPIN_REGIONS_H

#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* What a struct pmcpin_site starts with. */
#define PMCPIN_SITE_BEGIN 0xfffffffaU
#define PMCPIN_SITE_NEXT  0xfffffffbU
#define PMCPIN_SITE_END	  1U

/**
 * struct pmcpin_site - a marker, for languages that cannot use the macros; it will not grow
 * @word: one of PMCPIN_SITE_*; the library changes it
 * @name: of the region that begins, which is copied at the first use; NULL for an end
 */
struct pmcpin_site {
	uint32_t word;
	const char *name;
};

/* Pass a marker, as the macros do. The call itself counts as the program's work. */
void pmcpin_mark(struct pmcpin_site *site, uint64_t tag);

/*
 * Set up the calling thread now, and not at its first marker. That takes some milliseconds, and is
 * not async-signal-safe. Use PMCPIN_PREPARE(), which -DPMCPIN_DISABLE removes.
 * Return: 1 if the thread's markers are recorded; 0 if they are off, or the set-up failed.
 */
int pmcpin_regions_prepare(void);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#include <pmcpin/regions_private.h>

/*
 * Begin a region; end the innermost and begin another, with one reading; or end the innermost.
 * A name is a string literal. A tag is any number, such as the message's id, and belongs to the
 * region that ends.
 */
#define PMCPIN_BEGIN(name)     PMCPIN_ASM_NAMED(PMCPIN_SITE_BEGIN, name, 0)
#define PMCPIN_NEXT(name, tag) PMCPIN_ASM_NAMED(PMCPIN_SITE_NEXT, name, tag)
#define PMCPIN_END(tag)	       PMCPIN_ASM_MARKER(PMCPIN_SITE_END, PMCPIN_ASM_NULL, tag)

/* In C++, begin a region that ends with the block, even by an exception. The tag is taken now. */
#define PMCPIN_SCOPE(name, tag) PMCPIN_ASM_SCOPE(__COUNTER__, name, tag)

/* Call pmcpin_regions_prepare(), unless the markers are compiled out. */
#define PMCPIN_PREPARE() PMCPIN_ASM_PREPARE

#endif /* PMCPIN_REGIONS_H */
