/* SPDX-License-Identifier: MIT */
/* The instruction sequences that detect Valgrind, and those of valgrind.c's detour. */
#include <cet.h>

	.att_syntax /* clang applies -masm=intel here too */

#define RUNNING_ON_VALGRIND 0x1001

.macro	symbol name
	.globl	\name
	.hidden	\name
\name:
.endm

	.text

/*
 * A client request: four rotations that add up to none, and an exchange of a
 * register with itself. Valgrind reads six words at AX and answers in DX.
 */
	.type	pmcpin_on_valgrind, @function
symbol	pmcpin_on_valgrind
	.cfi_startproc
	_CET_ENDBR
	xor	%edx, %edx
#ifdef __x86_64__
	lea	request(%rip), %rax
.irp	bits, 3, 13, 61, 51
	rol	$\bits, %rdi
.endr
	xchg	%rbx, %rbx
#else
.irp	word, 0, 0, 0, 0, 0, RUNNING_ON_VALGRIND
	push	$\word
	.cfi_adjust_cfa_offset 4
.endr
	mov	%esp, %eax
.irp	bits, 3, 13, 29, 19
	rol	$\bits, %edi
.endr
	xchg	%ebx, %ebx
	add	$24, %esp
	.cfi_adjust_cfa_offset -24
#endif
	mov	%edx, %eax
	ret
	.cfi_endproc
	.size	pmcpin_on_valgrind, . - pmcpin_on_valgrind

/* By mov, because the interrupted code's flags must survive. */
symbol	pmcpin_define_dx
	mov	$0, %edx
symbol	pmcpin_define_dx_trap
	rdpmc
symbol	pmcpin_define_ax
	mov	$0, %eax
symbol	pmcpin_define_ax_trap
	rdpmc

#ifdef __x86_64__
	.section .rodata
	.balign	8
request:
	.quad	RUNNING_ON_VALGRIND, 0, 0, 0, 0, 0
#endif

	.section .note.GNU-stack, "", @progbits
