/* SPDX-License-Identifier: MIT */
/* Outliving a command, while it gets the signals that it would get without us. */
#ifndef SIGNALS_H
#define SIGNALS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* From here on, signals wait for the calls below. */
void hold_signals(void);
void hold_even_if_ignored(int signal);

/* Put off being stopped by job control, or no longer; and drop a stop that has been put off. */
void hold_stops(bool hold);
void forget_stops(void);

/* Whether we were stopped and have gone on, since the last call. */
bool was_continued(void);

/* In the child: put the mask and the dispositions back as we found them. */
void restore_signals(void);

#define FOREVER UINT64_MAX

/*
 * Sleep until a child ends, a signal comes or the time is up. A signal is passed on to @child
 * unless that is 0.
 */
void await_signal(pid_t child, uint64_t nanoseconds);

/* Sleep until @fd is readable, which returns true, or await_signal() would not sleep. */
bool await_input(int fd);

/* The last signal that asked us to end, or 0. A pending one counts. */
int interruption(void);

/* Die by the signal. */
void raise_held(int signal);

/*
 * Write as much as a pipe, a socket or a terminal takes without a wait, and subtract that from
 * *size. Returns 0, also if some is left, or an errno.
 */
int write_some(int fd, const char *bytes, size_t *size);

/*
 * Wait for room as long as it takes; but once a signal has asked us to end, only for a second.
 * Returns 0 or an errno, which is then EINTR.
 */
int write_all(int fd, const char *bytes, size_t size);

/* Whether that has happened. */
bool write_was_abandoned(void);

#endif /* SIGNALS_H */
