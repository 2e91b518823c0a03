/* SPDX-License-Identifier: MIT */
/* The one description of a machine, and the three shapes that it has in JSON. */
#ifndef MACHINE_H
#define MACHINE_H

#include "util/json.h"

enum fact {
	HOST_NAME,
	HYPERVISOR,
	CPU_NAME,
	CPU_VENDOR,
	CPU_FAMILY,
	CPU_MODEL,
	CPU_STEPPING,
	CPU_SIGNATURE,
	CPU_MICROCODE,
	CPU_ONLINE,
	TSC_HZ,
	DMI_VENDOR,
	DMI_PRODUCT,
	DMI_FIRMWARE,
	KERNEL_RELEASE,
	KERNEL_BUILD,
	MODULE_VERSION,
	MODULE_SOURCE,
	NR_FACTS
};

/* Each fact is allocated text, or NULL if it is unknown. A boolean is "true" or "false". */
struct machine {
	char *facts[NR_FACTS];
};

/* Where a fact stands in a JSON document. A shape is an array of these, which ends with zeros. */
struct fact_member {
	const char *parent, *key; /* without a parent it is at the top */
	enum fact fact;
	enum json_type type;
};

extern const struct fact_member info_shape[];	   /* of info and check */
extern const struct fact_member result_shape[];	   /* of stat and record */
extern const struct fact_member recording_shape[]; /* of the recorder's FILE.json */

/* A member that is missing or has another type leaves its fact unknown. */
void read_machine(struct machine *machine, struct json_object *document,
		  const struct fact_member *shape);
void put_machine(struct json_object *document, const struct machine *machine,
		 const struct fact_member *shape);
void free_machine(struct machine *machine);

/* 0 if it is unknown. */
uint64_t machine_number(const struct machine *machine, enum fact fact);

#endif /* MACHINE_H */
