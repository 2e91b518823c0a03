/* SPDX-License-Identifier: GPL-2.0 */
/* Checking counts of both modes against the emulated CPU's own tallies. */
#ifndef SELFTESTS_AUDIT_H
#define SELFTESTS_AUDIT_H

#include <stdbool.h>

/*
 * Pins the caller to @cpu, where a set counts user and kernel instructions while a thread on
 * the next CPU does @action. Whether that succeeds, both counts are exact and no PMI comes.
 * Silicon has no tallies, so there it goes by the user instructions of a known loop.
 */
bool audit_thread(unsigned int cpu, bool (*action)(void *), void *argument);
bool audit_whole_cpu(unsigned int cpu, bool (*action)(void *), void *argument);

#endif
