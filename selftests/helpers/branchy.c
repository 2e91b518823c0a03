// SPDX-License-Identifier: GPL-2.0
/*
 * A loop with branches of several sorts, so that every term of topdown's formulas counts. With an
 * argument it has hardly anything but branches that are not taken.
 */
#define LOOP(body, turns) "mov $" #turns ", %%ecx; 1: test %%ecx, %%ecx; " body END
#define END		  "; dec %%ecx; jnz 1b; 9:"

int main(int argc, char **argv)
{
	if (argc > 1)
		asm volatile(LOOP(".rept 40; jz 9f; .endr", 200000) : : : "rcx", "cc");
	else
		asm volatile(LOOP("jz 9f; js 9f; .rept 3; nop; .endr; jmp 2f; 2:", 2000000)
			     :
			     :
			     : "rcx", "cc");
	return 0;
}
