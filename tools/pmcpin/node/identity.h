/* SPDX-License-Identifier: MIT */
/* What a node is: the lines with which info and check begin, and where a result comes from. */
#ifndef IDENTITY_H
#define IDENTITY_H

#include <pmcpin.h>
#include <time.h>

#include "util/json.h"

/* @info is the module's answer, or NULL if there is none. */
void print_identity(const struct pmcpin_info *info);
void put_identity(struct json_object *document, const struct pmcpin_info *info);

/* The part of it that a result of stat records. */
void put_origin(struct json_object *document, const struct pmcpin_cpu *cpu);

/* The command with its words up to NULL, when it began, and our version. */
void put_command(struct json_object *document, char *const *command, time_t date);

/* One more line in the same form. */
__attribute__((format(printf, 2, 3))) void print_fact(const char *label, const char *format, ...);

/* 1 or 0, or -1 if /proc/cpuinfo does not say. */
int node_is_guest(void);

#endif /* IDENTITY_H */
