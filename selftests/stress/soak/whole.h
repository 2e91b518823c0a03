/* SPDX-License-Identifier: GPL-2.0 */
/* One set on all the CPUs, with the same event on two counters, under which the threads work. */
#ifndef SELFTESTS_SOAK_WHOLE_H
#define SELFTESTS_SOAK_WHOLE_H

#include "soak.h"

bool whole_is_open(void);
void whole_begin(void);

/* Other threads add to the totals too, but nothing of this one's may be missing. */
void whole_scenario(void);

void whole_end(void);

#endif
