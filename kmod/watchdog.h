/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the NMI watchdog really runs. */
#ifndef PMCPIN_WATCHDOG_H
#define PMCPIN_WATCHDOG_H

/* For the lease, which keeps sets from being made meanwhile. Returns a word, or an ERR_PTR(). */
const char *pmcpin_watchdog_state(bool reserved);

#endif /* PMCPIN_WATCHDOG_H */
