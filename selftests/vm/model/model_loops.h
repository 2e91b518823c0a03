/* SPDX-License-Identifier: GPL-2.0 */
/* Code whose every branch and load is known, for the tests of the model's LBR and PEBS. */
#ifndef SELFTESTS_MODEL_LOOPS_H
#define SELFTESTS_MODEL_LOOPS_H

/* Kinds of branch, numbered as in the architectural LBR's INFO but for the last. */
#define COND	      0
#define INDIRECT_JUMP 1
#define JUMP	      2
#define INDIRECT_CALL 3
#define CALL	      4
#define RETURN	      5
#define FAR	      6

#define CHAIN	    12	/* the branches that run_chain() takes */
#define TURN	    5	/* the instructions in a turn of load_loop() */
#define SECOND_LOAD 200 /* the offset of its second load, in the fourth cache line */

#ifndef __ASSEMBLER__
#include <stdint.h>

struct branch {
	uint64_t from, to, kind, mispredicted;
};

/* Writes @on to @msr through @fd, takes the chain, and writes @off without another branch. */
void run_chain(int fd, const uint64_t *on, const uint64_t *off, uint64_t msr);

/* Its branches, oldest first. The first comes straight after the first write. */
extern const struct branch chain[CHAIN];

/* A turn is two loads from @lines, a NOP, the decrement of RCX, and a branch. */
void load_loop(const char *lines, unsigned long turns);
extern const uint64_t loop_ips[TURN];
#endif

#endif /* SELFTESTS_MODEL_LOOPS_H */
