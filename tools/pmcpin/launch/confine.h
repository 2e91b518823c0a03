/* SPDX-License-Identifier: MIT */
/* Where a command and pmcpin run, on a node that is shared by CPU. */
#ifndef CONFINE_H
#define CONFINE_H

#include "launch.h"

/*
 * Choose the command's CPUs, or die, and move pmcpin out of its way. With @tell, a choice that
 * the user may not expect is explained. Returns the CPU's description as the command sees it.
 */
struct pmcpin_cpu *confine_command(struct launch *launch, bool tell);

/* The same for the back end perf, which has the CPUs that the module does not hold. */
struct pmcpin_cpu *confine_to_perf(struct launch *launch, bool tell);

/* For counting the CPUs of @whole: only pmcpin moves, and the command keeps our former affinity. */
void leave_held_cpus(struct launch *launch, const struct cpus *whole, bool tell);

#endif /* CONFINE_H */
