/* SPDX-License-Identifier: MIT */
/*
 * A recorder's rows, and how the counters get into them. Only <pmcpin/recorder.h> may use this,
 * but programs have it compiled in, so the structures stay as they are.
 */
#ifndef PMCPIN_RECORDER_PRIVATE_H
#define PMCPIN_RECORDER_PRIVATE_H

#include <pmcpin.h>
#include <stddef.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/*
 * The tallies, and a uint64_t for each event behind it, hold start minus end.
 * The condition is a sum of words of the page. Those only rise, so changes cannot cancel.
 * The row for the next sample has no start, which is how an end without its begin shows.
 */
struct pmcpin_raw_sample {
	uint64_t tag;
	uint64_t tsc[2];
	uint32_t kernel_entries, switches, migrations;
	uint32_t condition;
	uint32_t thread, snapshot;
};

struct pmcpin_recorder {
	void *next, *limit;
	size_t stride;
	const volatile struct pmcpin_page *page;
	void (*at_limit)(struct pmcpin_recorder *recorder);
	uint32_t nr_events;
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	/* Without and with fences. A call through the PLT would be a branch of unknown address. */
	void (*begin[2])(struct pmcpin_recorder *recorder);
	void (*end[2])(struct pmcpin_recorder *recorder, uint64_t tag);
};

/*
 * The limit is always one row on, so an end that compares only that calls at_limit() each time.
 * These let an end do without the call, for a sample that is plainly good.
 */
struct pmcpin_recorder_head {
	struct pmcpin_recorder recorder;
	uintptr_t full;	 /* the library has work to do once next gets here */
	uintptr_t owner; /* its thread pointer, or 0 once the set is closed */
	uint32_t plain;	 /* the condition of a sample whose counts are right */
};

/* Without the module, nr_events is this, and a call of the thunk takes the place of the rdpmcs. */
#define PMCPIN_BY_THUNK 0xffffffffU

struct pmcpin_recorder_calling {
	struct pmcpin_recorder_head head;
	void (*thunk)(void);
};

PMCPIN_PRIVATE const struct pmcpin_recorder_head *pmcpin_head(const struct pmcpin_recorder *of)
{
	return (const struct pmcpin_recorder_head *)of;
}

/* Volatile, since a coroutine may come back in another thread. */
PMCPIN_PRIVATE uintptr_t pmcpin_thread_pointer(void)
{
	uintptr_t pointer;

#ifdef __x86_64__
	__asm__ __volatile__("mov {%%fs:0, %0|%0, fs:0}" : "=r"(pointer));
#else
	__asm__ __volatile__("mov {%%gs:0, %0|%0, gs:0}" : "=r"(pointer));
#endif
	return pointer;
}

/* Any other thread leaves the rows alone, as the owner may be writing one. */
PMCPIN_PRIVATE int pmcpin_is_owner(const struct pmcpin_recorder *recorder)
{
	return pmcpin_thread_pointer() == pmcpin_head(recorder)->owner;
}

/* By halves, as in pmcpin_rdpmc_array(). */
PMCPIN_PRIVATE void pmcpin_store_tsc(uint64_t *to)
{
	typedef volatile uint32_t __attribute__((__may_alias__)) half_t;
	uint32_t low, high;

	__asm__ __volatile__("rdtsc" : "=a"(low), "=d"(high) : : "memory");
	((half_t *)to)[0] = low;
	((half_t *)to)[1] = high;
}

PMCPIN_PRIVATE void pmcpin_note_counter(const uint32_t *ecx, uint64_t *to, int end)
{
	typedef uint32_t __attribute__((__may_alias__)) half_t;

	if (end)
		__asm__ __volatile__("rdpmc; sub {%%eax, %0|%0, eax}; sbb {%%edx, %1|%1, edx}"
				     : "+m"(((half_t *)to)[0]), "+m"(((half_t *)to)[1])
				     : "c"(*ecx)
				     : "eax", "edx", "cc", "memory");
	else
		pmcpin_rdpmc_array(ecx, to, 1);
}

/* clang-format off */
/* pmcpin_note_counter() for the event @n, in both syntaxes. @low and @high store the halves. */
#define PMCPIN_ASM_NOTE(n, low, high)                                                       \
	"mov {%c[ecx]+4*" #n "(%[recorder]), %%ecx|ecx, [%[recorder]+%c[ecx]+4*" #n "]}\n"  \
	"rdpmc\n"                                                                           \
	#low " {%%eax, %c[to]+8*" #n "(%[raw])|[%[raw]+%c[to]+8*" #n "], eax}\n"            \
	#high " {%%edx, %c[to]+8*" #n "+4(%[raw])|[%[raw]+%c[to]+8*" #n "+4], edx}\n"

#define PMCPIN_ASM_EVENTS(n) \
	"cmp{l $" #n ", %c[nr](%[recorder])| dword ptr [%[recorder]+%c[nr]], " #n "}\n"

/*
 * Up to three events; any more go to the label "many". Each event less than four saves four
 * instructions, and the way here and back must take no more. In C, compilers do not keep to that.
 */
#define PMCPIN_ASM_NOTE_FEW(low, high)                                                      \
	__asm__ goto(PMCPIN_ASM_EVENTS(3)                                                   \
		     "je 3f\n"                                                              \
		     "ja %l[many]\n"                                                        \
		     PMCPIN_ASM_NOTE(0, low, high)                                          \
		     PMCPIN_ASM_EVENTS(2)                                                   \
		     "jb 4f\n"                                                              \
		     PMCPIN_ASM_NOTE(1, low, high)                                          \
		     "jmp 4f\n"                                                             \
		     "3:\n"                                                                 \
		     PMCPIN_ASM_NOTE(0, low, high)                                          \
		     PMCPIN_ASM_NOTE(1, low, high)                                          \
		     PMCPIN_ASM_NOTE(2, low, high)                                          \
		     "4:"                                                                   \
		     :                                                                      \
		     : [recorder] "r"(recorder), [raw] "r"(raw), [to] "i"(sizeof(*raw)),    \
		       [nr] "i"(offsetof(struct pmcpin_recorder, nr_events)),               \
		       [ecx] "i"(offsetof(struct pmcpin_recorder, ecx))                     \
		     : "eax", "ecx", "edx", "cc", "memory"                                  \
		     : many)

/*
 * From below the red zone. The thunk keeps all registers, so this takes only those that rdpmc
 * does. After a call in C, the other paths would pay for keeping theirs.
 */
#ifdef __x86_64__
#define PMCPIN_ASM_R "r"
#define PMCPIN_ASM_WORD "qword"
#else
#define PMCPIN_ASM_R "e"
#define PMCPIN_ASM_WORD "dword"
#endif
#define PMCPIN_ASM_MOVE_SP(by) \
	"lea {" #by "(%%" PMCPIN_ASM_R "sp), %%" PMCPIN_ASM_R "sp|" \
	PMCPIN_ASM_R "sp, [" PMCPIN_ASM_R "sp+" #by "]}\n"
#define PMCPIN_ASM_THUNK(end) \
	__asm__ __volatile__( \
		"lea {%c[at](%[recorder]), %%" PMCPIN_ASM_R "ax|" \
		PMCPIN_ASM_R "ax, [%[recorder]+%c[at]]}\n" \
		"mov {$" #end ", %%edx|edx, " #end "}\n" PMCPIN_ASM_MOVE_SP(-128) \
		"call {*(%%" PMCPIN_ASM_R "ax)|" PMCPIN_ASM_WORD " ptr [" PMCPIN_ASM_R "ax]}\n" \
		PMCPIN_ASM_MOVE_SP(128) \
		: \
		: [recorder] "r"(recorder), \
		  [at] "i"(offsetof(struct pmcpin_recorder_calling, thunk)) \
		: "eax", "ecx", "edx", "cc", "memory")
/* clang-format on */

/* Four, which is what most cores give a thread, take no branch. The order is always the set's. */
PMCPIN_PRIVATE void pmcpin_note_counters(const struct pmcpin_recorder *recorder,
					 struct pmcpin_raw_sample *raw, int end)
{
	uint64_t *to = (uint64_t *)(raw + 1);
	size_t i;

	if (__builtin_expect(recorder->nr_events == 4, 1)) {
		pmcpin_note_counter(&recorder->ecx[0], &to[0], end);
		pmcpin_note_counter(&recorder->ecx[1], &to[1], end);
		pmcpin_note_counter(&recorder->ecx[2], &to[2], end);
		pmcpin_note_counter(&recorder->ecx[3], &to[3], end);
		return;
	}
	if (end)
		PMCPIN_ASM_NOTE_FEW(sub, sbb);
	else
		PMCPIN_ASM_NOTE_FEW(mov, mov);
	return;
many:
	/* So that nothing of the loop is computed ahead of the tests. */
	__asm__ __volatile__("" : "+r"(raw));
	if (__builtin_expect(recorder->nr_events == PMCPIN_BY_THUNK, 0)) {
		if (end)
			PMCPIN_ASM_THUNK(1);
		else
			PMCPIN_ASM_THUNK(0);
		return;
	}
	/* A turn less of the loop pays for that test. */
	to = (uint64_t *)(raw + 1);
	pmcpin_note_counter(&recorder->ecx[0], &to[0], end);
	i = 1;
	do
		pmcpin_note_counter(&recorder->ecx[i], &to[i], end);
	while (++i < recorder->nr_events);
}

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif /* PMCPIN_RECORDER_PRIVATE_H */
