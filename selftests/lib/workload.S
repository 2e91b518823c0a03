/* SPDX-License-Identifier: GPL-2.0 */
/* The counts in events.c follow from this file, instruction by instruction. */

#ifdef __x86_64__
#define FIRST_ARGUMENT	%rdi
#define TURNS		%rax
#define SCRATCH		%rcx
#else
#define FIRST_ARGUMENT	4(%esp)
#define TURNS		%eax
#define SCRATCH		%ecx
#endif

	.text

/*
 * A turn has 13 instructions. 11 are branches: 7 taken, 5 conditional, 4 not
 * taken, 3 calls and 2 returns. No two numbers agree, so no event can pass for
 * another.
 */
	.globl	workload
	.type	workload, @function
workload:
	mov	FIRST_ARGUMENT, TURNS
1:	sub	$1, TURNS
	jc	4f
	call	4f
	call	4f
	call	2f
	ud2
2:	pop	SCRATCH
	jc	4f
	jc	4f
	jc	4f
	jnc	3f
	ud2
3:	jmp	1b
4:	ret
	.size	workload, . - workload

#ifdef __x86_64__
/*
 * Besides its turns, a round has 15 instructions, 4 of them in workload(). 6 are
 * branches: 1 far, 4 near and taken, 2 conditional, 1 not taken, 1 call and 1 return.
 */
	.globl	workload_hooked
	.type	workload_hooked, @function
workload_hooked:
	mov	%rdi, %r8
	mov	%rsi, %r9
	mov	%rdx, %r10
1:	sub	$1, %r8
	jc	2f
	mov	%r9, %rdi
	call	workload
	mov	(%r10), %rax
	mov	8(%r10), %rdi
	mov	16(%r10), %rsi
	mov	24(%r10), %rdx
	mov	32(%r10), %r10
	syscall
	jmp	1b
2:	ret
	.size	workload_hooked, . - workload_hooked

/* Pages apart and at different offsets, so that no prefetcher gets there first. */
#define STRIDE	(2 * 4096 + 512)
#define LINE(n)	lines + (n) * STRIDE(%rip)

	.local	lines
	.comm	lines, 4 * STRIDE, 64

	.globl	workload_misses
	.type	workload_misses, @function
workload_misses:
	/* Until they are written, all are in the page of zeros. */
	.irp	n, 0, 1, 2, 3
	mov	%edi, LINE(\n)
	.endr
1:	sub	$1, %rdi
	jc	2f
	mfence
	.irp	n, 0, 1, 2, 3
	clflush	LINE(\n)
	.endr
	mfence
	lfence
	.irp	n, 0, 1, 2
	mov	LINE(\n), %eax
	.endr
	mov	%edi, LINE(3)
	jmp	1b
2:	mfence
	ret
	.size	workload_misses, . - workload_misses

	.globl	workload_flops
	.type	workload_flops, @function
workload_flops:
	vzeroall
	call	workload
1:	sub	$1, %rdi
	jc	2f
	.irp	n, 1, 2, 3, 4, 5, 6
	vaddps	%ymm0, %ymm0, %ymm\n
	vmulps	%ymm0, %ymm0, %ymm7
	.endr
	jmp	1b
2:	vzeroupper
	ret
	.size	workload_flops, . - workload_flops
#endif

	.section .note.GNU-stack, "", @progbits
