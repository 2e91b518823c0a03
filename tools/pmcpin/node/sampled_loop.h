/* SPDX-License-Identifier: MIT */
/* Samples a known loop beside a plain counter, to see which event makes a PEBS record. */
#ifndef SAMPLED_LOOP_H
#define SAMPLED_LOOP_H

#include "known_loop.h"

/*
 * Samples on one CPU of each type on which @counting has passed, if the module allows that. Prints
 * the result, or adds it to @document unless that is NULL. @counting is NULL for a copy of a node.
 * Returns false if sampling has failed.
 */
bool check_sampling(struct json_object *document, const struct loop_results *counting);

#endif /* SAMPLED_LOOP_H */
