/* SPDX-License-Identifier: GPL-2.0 */
/* Each scenario makes a set, puts it through something and checks its counts. */
#ifndef SELFTESTS_SOAK_SCENARIOS_H
#define SELFTESTS_SOAK_SCENARIOS_H

#include "soak.h"

/* In turn. Those that need no child are cheap, and come more often. */
extern void (*const scenarios[])(void);

extern const unsigned int nr_scenarios;

void stray_scenario(void);
void scenarios_init(void);

#endif
