/* SPDX-License-Identifier: MIT */
/*
 * The marker. RCX points to its site, and RDX is the tag. It has no branch that depends on what
 * it reads, so its cost is a constant. 32-bit programs have only the C of entries.c.
 */
#include "layout.h"
#include "measure/thunk_macros_x86.S"

#ifdef __x86_64__
#define ENTRY(field) (AT_ENTRIES + field)(%r10, %r11)

.macro	copy from, to:vararg
	mov	AT_PAGE + \from(%r10), %eax
	mov	%eax, \to
.endm

/* A thread that is not set up knows no site, and no thread knows one that has never been passed. */
.macro	compare_site
	mov	pmcpin_hot@gottpoff(%rip), %r10
	mov	%fs:(%r10), %r10
	mov	(%rcx), %eax
	cmp	HOT_KNOWN(%r10), %eax
.endm

/* Each pushes its address, so the table goes from the most counters to none. */
.macro	way_in
0:	.pushsection .data.rel.ro, "aw"
	.quad	0b
	.popsection
.endm

	.section .data.rel.ro, "aw"
	.balign	8
	.globl	pmcpin_ways_in
	.hidden	pmcpin_ways_in
pmcpin_ways_in:

	.text
	.balign	64
	begin_thunk pmcpin_marker_code
	compare_site
	jae	.Lunknown
.Lknown:
	/* One instruction, so that a signal handler's marker gets another entry. */
	mov	$1, %r11d
	xadd	%r11, AT_HEAD(%r10)
	lea	1(%r11), %r9d
	and	HOT_MASK(%r10), %r11
	imul	HOT_STRIDE(%r10), %r11
	mov	%eax, ENTRY(ENTRY_SITE)
	mov	%rdx, ENTRY(ENTRY_TAG)
	copy	PAGE_KERNEL_ENTRIES, ENTRY(ENTRY_EARLIER_ENTRIES)
	notrack jmp *HOT_READ(%r10)

	.set	.Levent, MOST_COUNTS
.rept	MOST_COUNTS
	.set	.Levent, .Levent - 1
	way_in
	mov	HOT_ECX + 4 * .Levent(%r10), %ecx
	rdpmc
	mov	%eax, ENTRY(ENTRY_COUNTS + 8 * .Levent)
	mov	%edx, ENTRY(ENTRY_COUNTS + 8 * .Levent + 4)
.endr
	way_in
	copy	PAGE_DISTURBED, ENTRY(ENTRY_DISTURBED)
	copy	PAGE_SWITCHES, ENTRY(ENTRY_SWITCHES)
	copy	PAGE_KERNEL_ENTRIES, ENTRY(ENTRY_KERNEL_ENTRIES)
	/* Last, so that a handler's markers amid the readings show as time running backward. */
	rdtsc
	mov	%eax, ENTRY(ENTRY_TSC)
	mov	%edx, ENTRY(ENTRY_TSC + 4)
	mov	%r9d, ENTRY(ENTRY_SEAL)
	ret	$RED_ZONE

.Lunknown:
	cmpl	$0, HOT_OFF(%r10)
	jne	.Lreturn
	push_registers
	lea	pmcpin_vectors(%rip), %rbx
	mov	%rcx, %rdi
	mov	%rdx, %rsi
	call_and_pop pmcpin_mark_slowly
	compare_site
	jb	.Lknown
.Lreturn:
	end_thunk pmcpin_marker_code, $RED_ZONE
#endif
