/* SPDX-License-Identifier: MIT */
/*
 * How PMCPIN_BENCH() calls the library without the compiler's knowledge. SI points to the
 * struct pmcpin_bench_frame, and every register but the flags comes back as it was.
 */
#include <cet.h>

	.att_syntax /* clang applies -masm=intel here too */

#define RED_ZONE    128 /* which the caller has stepped over */
#define FRAME_BENCH 48

#ifdef __x86_64__
#define R(name)	  %r##name
#define WORD	  8
#define PUSHED	  rbx, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define POPPED	  r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbx
#define NR_PUSHED 10
#else
#define R(name)	  %e##name
#define WORD	  4
#define PUSHED	  ebx, eax, ecx, edx
#define POPPED	  edx, ecx, eax, ebx
#define NR_PUSHED 4
#endif

/* BX points to the bench, which begins with the mask and the area. */
.macro	vectors with_xsave, without
	mov	(R(bx)), %eax
	mov	WORD(R(bx)), R(cx)
	xor	%edx, %edx
	test	%eax, %eax
	jz	1f
	\with_xsave (R(cx))
	jmp	2f
1:	\without (R(cx))
2:
.endm

	.text
	.globl	pmcpin_bench_trampoline
	.hidden	pmcpin_bench_trampoline
	.type	pmcpin_bench_trampoline, @function
pmcpin_bench_trampoline:
	.cfi_startproc
	.cfi_def_cfa_offset RED_ZONE + WORD
	.cfi_offset R(ip), -RED_ZONE - WORD
	_CET_ENDBR
	push	R(bp)
	.cfi_adjust_cfa_offset WORD
	.cfi_rel_offset R(bp), 0
	mov	R(sp), R(bp)
	.cfi_def_cfa_register R(bp)
.irp	name, PUSHED
	push	%\name
.endr
	.cfi_rel_offset R(bx), -WORD
	sub	$(WORD), R(sp)
	and	$-16, R(sp)

	mov	FRAME_BENCH(R(si)), R(bx)
	vectors	xsave, fxsave
	/* A function expects the x87 stack to be empty. */
	emms
#ifdef __x86_64__
	mov	%rsi, %rdi
#else
	mov	%esi, (%esp)
#endif
	call	pmcpin_bench_turn
	vectors	xrstor, fxrstor

	lea	-NR_PUSHED * WORD(R(bp)), R(sp)
.irp	name, POPPED
	pop	%\name
.endr
	.cfi_restore R(bx)
	pop	R(bp)
	.cfi_restore R(bp)
	.cfi_def_cfa R(sp), RED_ZONE + WORD
	ret
	.cfi_endproc
	.size	pmcpin_bench_trampoline, . - pmcpin_bench_trampoline

	.section .note.GNU-stack, "", @progbits
