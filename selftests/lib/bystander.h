/* SPDX-License-Identifier: GPL-2.0 */
/* Other threads and processes that come to a CPU. @cpu is an index, as in cpus.h. */
#ifndef SELFTESTS_BYSTANDER_H
#define SELFTESTS_BYSTANDER_H

#include <stdbool.h>

/* What @action returns in a new thread there. */
bool bystander_does(unsigned int cpu, bool (*action)(void *), void *argument);

/* Whether a sibling thread and a child process there both can use rdpmc, or both cannot. */
bool bystanders_can_read(unsigned int cpu);
bool bystanders_fault(unsigned int cpu);

/* Actions, which ignore their argument: some work, and a set of other events on every counter. */
bool action_work(void *unused);
bool action_other_set(void *unused);

/* An action: a set of this plan opens, counts and closes. */
bool action_plan(void *plan);

#endif
