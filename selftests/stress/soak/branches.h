/* SPDX-License-Identifier: GPL-2.0 */
/* Recording branches. No phase may change a known chain, and recording may change no count. */
#ifndef SELFTESTS_SOAK_BRANCHES_H
#define SELFTESTS_SOAK_BRANCHES_H

#include "soak.h"

extern struct pmcpin_lbr_info lbr;

/* For an owner that goes on to check its counts. */
void perhaps_record(int fd);

void check_chain(int fd);

#endif
