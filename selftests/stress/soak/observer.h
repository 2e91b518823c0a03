/* SPDX-License-Identifier: GPL-2.0 */
/* A thread in no set, which is passed the others' files and uses them as far as it may. */
#ifndef SELFTESTS_SOAK_OBSERVER_H
#define SELFTESTS_SOAK_OBSERVER_H

#include "soak.h"

void pass_to_observer(int fd);
void observer_start(void);
void observer_stop(void);

#endif
