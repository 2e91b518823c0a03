/* SPDX-License-Identifier: MIT */
/* Our declarations of libpfm4's ABI, version 0, so that the library builds without its header. */
#ifndef PMCPIN_EVENTS_LIBPFM_H
#define PMCPIN_EVENTS_LIBPFM_H

#include <stddef.h>
#include <stdint.h>

#define LIBPFM_OS_NONE	     0
#define LIBPFM_PLM3	     8
#define LIBPFM_PMU_TYPE_CORE 1
#define LIBPFM_PMU_PRESENT   1
#define LIBPFM_ATTR_UMASK    1
#define LIBPFM_MAX_PMUS	     2048 /* more than it has */

struct libpfm_encoding {
	uint64_t *codes;
	char **full_name;
	size_t size;
	int count, event;
};

struct libpfm_pmu {
	const char *name, *description;
	size_t size;
	int pmu, type, nr_events, first_event, max_encoding, nr_general, nr_fixed;
	unsigned int flags;
};

struct libpfm_event {
	const char *name, *description, *equivalent;
	size_t size;
	uint64_t code;
	int pmu, data_type, index, nr_attributes, reserved;
	unsigned int flags;
};

struct libpfm_attribute {
	const char *name, *description, *equivalent;
	size_t size;
	uint64_t code;
	int type, index, control;
	unsigned int flags;
	uint64_t default_value;
};

#endif /* PMCPIN_EVENTS_LIBPFM_H */
