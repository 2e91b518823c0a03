/* SPDX-License-Identifier: MIT */
/*
 * How inline assembly calls the library without the compiler's knowledge. The caller has stepped
 * over its red zone, and every register but the flags comes back as it was.
 */
#include <cet.h>

	.att_syntax /* clang applies -masm=intel here too */

#define RED_ZONE     128
#define XSAVE_HEADER 512
#define XSAVE_ALIGN  64

#ifdef __x86_64__
#define R(name)	  %r##name
#define WORD	  8
#define PUSHED	  rbx, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define POPPED	  r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbx
#define NR_PUSHED 10
#else
#define R(name)	  %e##name
#define WORD	  4
#define PUSHED	  ebx, eax, ecx, edx, esi, edi
#define POPPED	  edi, esi, edx, ecx, eax, ebx
#define NR_PUSHED 6
#endif

.macro	begin_thunk name
	.globl	\name
	.hidden	\name
	.type	\name, @function
\name:
	.cfi_startproc
	.cfi_def_cfa_offset RED_ZONE + WORD
	.cfi_offset R(ip), -RED_ZONE - WORD
	_CET_ENDBR
.endm

.macro	end_thunk name, skip
	ret	\skip
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro	push_registers
	push	R(bp)
	.cfi_adjust_cfa_offset WORD
	.cfi_rel_offset R(bp), 0
	mov	R(sp), R(bp)
	.cfi_def_cfa_register R(bp)
.irp	name, PUSHED
	push	%\name
.endr
	.cfi_rel_offset R(bx), -WORD
.endm

.macro	vectors with_xsave, without
	mov	(R(bx)), %eax
	xor	%edx, %edx
	test	%eax, %eax
	jz	1f
	\with_xsave (R(sp))
	jmp	2f
1:	\without (R(sp))
2:
.endm

/* BX points to a struct vectors, and DI and SI are the arguments. */
.macro	call_and_pop function
	mov	4(R(bx)), %eax
	sub	R(ax), R(sp)
	and	$-XSAVE_ALIGN, R(sp)
	/* XRSTOR faults unless the parts of the header that XSAVE leaves alone are zero. */
	xor	%eax, %eax
	.set	.Lat, XSAVE_HEADER
.rept	64 / WORD
	mov	R(ax), .Lat(R(sp))
	.set	.Lat, .Lat + WORD
.endr
	vectors	xsave, fxsave
	/* A function expects the x87 stack to be empty. */
	emms
#ifdef __x86_64__
	call	\function
#else
	sub	$8, %esp
	push	%esi
	push	%edi
	call	\function
	add	$16, %esp
#endif
	vectors	xrstor, fxrstor

	lea	-NR_PUSHED * WORD(R(bp)), R(sp)
.irp	name, POPPED
	pop	%\name
.endr
	.cfi_restore R(bx)
	pop	R(bp)
	.cfi_restore R(bp)
	.cfi_def_cfa R(sp), RED_ZONE + WORD
.endm

	.section .note.GNU-stack, "", @progbits
