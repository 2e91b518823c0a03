/* SPDX-License-Identifier: MIT */
/* Writing to a pipe, a socket or a terminal that may stall, while signals are held. */
#ifndef WRITES_H
#define WRITES_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Write as much as is taken without a wait, and subtract that from *size.
 * Returns 0, also if some is left, or an errno.
 */
int write_some(int fd, const char *bytes, size_t *size);

/*
 * Wait for room as long as it takes; but once a signal has asked us to end, only for a second.
 * Returns 0 or an errno, which is then EINTR.
 */
int write_all(int fd, const char *bytes, size_t size);

/* Whether that has happened. */
bool write_was_abandoned(void);

#endif /* WRITES_H */
