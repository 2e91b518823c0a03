/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The loop of sampler.h. Outside it there is no conditional branch, and no mov from memory.
 * Each load gives the zero that the next takes as its index, so a site takes a load's latency.
 */
#include "sampler.h"

#ifdef __x86_64__
#define WORD		8
#define FIRST_ARGUMENT	%rdi
#define R(name)		%r##name
#define FIRST		%rdi
#define SECOND		%rsi
#define ENTER_KERNEL	syscall
#else
#define WORD		4
#define FIRST_ARGUMENT	12(%esp)
#define R(name)		%e##name
#define FIRST		%ebx
#define SECOND		%ecx
#define ENTER_KERNEL	int $0x80
#endif

/* Takes a word of the struct step. */
.macro fetch word, register
	push	\word * WORD(R(bp))
	pop	\register
.endm

	.text
	.globl	steps_run, steps_call, steps_loop, steps_end
	.type	steps_run, @function
steps_run:
	push	R(bx)
	push	R(bp)
	mov	FIRST_ARGUMENT, R(bp)
1:	fetch	0, R(ax)
	fetch	1, FIRST
	fetch	2, SECOND
	fetch	3, R(dx)
steps_call:
	ENTER_KERNEL
	mov	R(ax), 4 * WORD(R(bp))
	fetch	5, R(cx)
	fetch	6, R(dx)
	xor	%eax, %eax
	add	$8 * WORD, R(bp)
	jmp	*-WORD(R(bp))

steps_loop:
	.set	site, 0
	.rept	SITES - 1
	mov	FIRST_LINE + site * LINE(R(dx), R(ax)), %eax
	jo	. + 2
	.set	site, site + 1
	.endr
	mov	FIRST_LINE + site * LINE(R(dx), R(ax)), %eax
	loop	steps_loop
	jmp	1b

steps_end:
	pop	R(bp)
	pop	R(bx)
	ret
	.size	steps_run, . - steps_run

	.section .note.GNU-stack, "", @progbits
