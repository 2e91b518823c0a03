/* SPDX-License-Identifier: MIT */
/* Talking to the module. */
#ifndef PMCPIN_CORE_DEVICE_H
#define PMCPIN_CORE_DEVICE_H

#include "cpulist.h"
#include "error.h"
#include "model.h"

/* Returns a file descriptor, or else the negative errno of pmcpin_fail_open(). */
int pmcpin_device_open(struct pmcpin_error *why);
int pmcpin_fail_open(struct pmcpin_error *why, int err, bool has_pmu, bool module_loaded);

/* Returns 0 or a negative errno, and leaves errno alone for the sake of signal handlers. */
int pmcpin_ioctl(int fd, unsigned long command, void *argument);

/* Explain why a request failed with err, and return that. group may be NULL. */
int pmcpin_refused(int fd, int err, const struct pmcpin_request *request,
		   const struct pmcpin_group *group, struct pmcpin_error *why);

/* Point to a description of the CPU: usually a shared one, or else a fresh one in room. */
int pmcpin_cached_cpu(int fd, const struct pmcpin_cpu **cpu, struct pmcpin_cpu *room,
		      struct pmcpin_error *why);

#endif /* PMCPIN_CORE_DEVICE_H */
