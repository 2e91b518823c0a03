/* SPDX-License-Identifier: GPL-2.0 */
#include <asm/unistd.h>

#include "model_loops.h"

	.globl run_chain, chain, load_loop, loop_ips

/* Add a row to chain[]. */
.macro branch from, to, kind, mispredicted = 0
	.pushsection .data
	.quad \from, \to, \kind, \mispredicted
	.popsection
.endm

	.data
	.balign 8
chain:

	.text
leaf:	ret

run_chain:
	mov %rdx, %r8
	mov %rcx, %r10
	mov $8, %edx
	mov $__NR_pwrite64, %eax
	syscall
1:	jmp 2f
	branch 1b, 2f, JUMP
	nop
2:	xor %eax, %eax
	jnz 2b
1:	jz 2f
	branch 1b, 2f, COND, 1
	nop
2:	call leaf
	branch 2b, leaf, CALL
	branch leaf, 1f, RETURN
1:	lea leaf(%rip), %rax
1:	call *%rax
	branch 1b, leaf, INDIRECT_CALL
	branch leaf, 1f, RETURN
1:	lea 2f(%rip), %rax
1:	jmp *%rax
	branch 1b, 2f, INDIRECT_JUMP, 1
2:	mov $2, %ecx
2:	dec %ecx
1:	jnz 2b
	branch 1b, 2b, COND
1:	call 2f
	branch 1b, 2f, CALL
2:	pop %rax
1:	.byte 0x64 /* FS: AMD adds a wrong-path entry */
	jmp 2f
	branch 1b, 2f, JUMP
2:	.byte 0x65 /* GS: AMD adds an erroneous entry */
	jmp 1f
	branch 2b, 1f, JUMP
1:	call 2f
	branch 1b, 2f, CALL
	ret
2:	mov %r8, %rsi
	mov $__NR_pwrite64, %eax
	syscall
	ret

load_loop:
	mov %rsi, %rcx
1:	mov (%rdi), %rax
2:	mov SECOND_LOAD(%rdi), %rax
3:	nopl (%rdi)
4:	dec %rcx
5:	jnz 1b
	ret

	.data
loop_ips:
	.quad 1b, 2b, 3b, 4b, 5b

	.section .note.GNU-stack, "", @progbits
