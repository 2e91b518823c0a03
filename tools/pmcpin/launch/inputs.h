/* SPDX-License-Identifier: MIT */
/* Every run of a series must do the same work, so it must get the same input. */
#ifndef INPUTS_H
#define INPUTS_H

#include <stdbool.h>

#include "util/problems.h"

/* The files that the command inherits for reading. Zeros are none. */
struct inputs {
	struct input *list;
	unsigned int nr;
};

/* hold_signals() comes first. */
void find_inputs(struct inputs *inputs);

/* Before a run: put each back to where it was found. Returns false after adding a problem. */
bool rewind_inputs(struct inputs *inputs, struct problems *problems);

/* After that, whether it failed or not: add a problem if the runs cannot all get the same. */
void check_inputs(struct inputs *inputs, struct problems *problems);

#endif /* INPUTS_H */
