/* SPDX-License-Identifier: GPL-2.0 */
/* Checks the requests about branches. Only the owner changes them, so nothing is in doubt. */
#ifndef SELFTESTS_FUZZ_BRANCHES_H
#define SELFTESTS_FUZZ_BRANCHES_H

#include "call.h"

struct recording {
	uint32_t filter; /* with what was implied */
	bool frozen, had_gap;
};

/* The REASON()s to refuse an owner. */
uint64_t branch_flaws(const struct call *call, const struct recording *recording);

/* After a success. */
void note_recording(const struct call *call, struct recording *recording);

void check_snapshot(const void *answer, const struct recording *recording);

/* Whatever came before, an owner's recording goes on. Returns whether it had one to check. */
bool check_chain(int fd, const struct recording *recording);

#endif
