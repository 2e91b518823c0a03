/* SPDX-License-Identifier: MIT */
/* Talking to the module. */
#ifndef PMCPIN_DEVICE_H
#define PMCPIN_DEVICE_H

#include "events/events.h"

#pragma GCC visibility push(hidden)

#define PERF_PMUS "/sys/bus/event_source/devices"

/* Returns a file descriptor, or a negative errno. */
int pmcpin_device_open(struct pmcpin_error *why);

/* Returns 0 or a negative errno, and leaves errno alone for the sake of signal handlers. */
int pmcpin_ioctl(int fd, unsigned long command, void *argument);

/* Explain why a request failed with err, and return that. batch may be NULL. */
int pmcpin_refused(int fd, int err, const struct pmcpin_request *request,
		   const struct pmcpin_batch *batch, struct pmcpin_error *why);

/* Point to a description of the CPU: usually a shared one, or else a fresh one in room. */
int pmcpin_cached_cpu(int fd, const struct pmcpin_cpu **cpu, struct pmcpin_cpu *room,
		      struct pmcpin_error *why);

#pragma GCC visibility pop

#endif /* PMCPIN_DEVICE_H */
