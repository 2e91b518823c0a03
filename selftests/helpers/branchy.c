// SPDX-License-Identifier: GPL-2.0
/*
 * A loop with branches of several sorts, so that every term of topdown's formulas counts. Its
 * multiplications set its pace, so that on silicon too its shares repeat. An argument chooses a
 * loop that pushes the shares to their limits:
 *
 *	full	hardly anything but branches that are not taken
 *	wide	independent additions, which retire as fast as they can
 *	random	branches that cannot be predicted
 *	memory	loads that miss every cache
 */
#include <string.h>

#define LOOP(body, turns) "mov $1, %%eax; mov $" #turns ", %%ecx; 1: " body END
#define END		  "; dec %%ecx; jnz 1b; 9:"
#define RUN(code) \
	({ asm volatile(code : : "m"(word) : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "cc"); })

#define PACE "imul %%eax, %%eax; imul %%eax, %%eax; "
#define TEST "test %%ecx, %%ecx; "
#define ADD \
	"add %%ecx, %%eax; add %%ecx, %%edx; add %%ecx, %%esi; add %%ecx, %%edi; add %%ecx, %%r8d; "
#define RANDOM "imul $1664525, %%eax, %%eax; add $1013904223, %%eax; "

static int word;

int main(int argc, char **argv)
{
	if (argc < 2)
		RUN(LOOP(PACE TEST "jz 9f; js 9f; .rept 3; nop; .endr; jmp 2f; 2:", 2000000));
	else if (!strcmp(argv[1], "full"))
		RUN(LOOP(TEST ".rept 40; jz 9f; .endr", 200000));
	else if (!strcmp(argv[1], "wide"))
		RUN(LOOP(".rept 8; " ADD ".endr", 500000));
	else if (!strcmp(argv[1], "random"))
		RUN(LOOP(RANDOM "js 2f; nop; 2:", 1000000));
	else
		RUN(LOOP("clflush %0; mfence; add %0, %%eax", 100000));
	return 0;
}
