/* SPDX-License-Identifier: MIT */
/* Arithmetic on named counts. docs/metrics.md has the syntax. A missing value is NAN. */
#ifndef FORMULA_H
#define FORMULA_H

#include "util/cli.h"

/* Once the metrics that a formula uses are written out. */
#define MAX_TERMS    1000
#define MAX_OPERANDS 32

/* Starts as zeros. */
struct formula {
	struct term *terms; /* in postfix order */
	unsigned int nr_terms, nr_operands;
	char *operands[MAX_OPERANDS]; /* each different name */
};

/* What a name stands for, if it is a metric's. */
struct definition {
	const char *text;  /* a formula */
	const char *modes; /* such as ":k", for each of its operands; or NULL */
	bool closed;	   /* its names are all operands */
};

/* find() returns zeros for an operand. A name that is @quoted is no built-in metric's. */
struct scope {
	struct definition (*find)(const char *name, bool quoted, const void *data);
	const void *data;
};

/**
 * parse_formula() - read a formula, with the metrics that it uses
 * @formula: receives it
 * @name: its metric's, for messages
 * @definition: its text
 * @scope: or NULL if all names are operands
 * @end: if set, a comma outside parentheses ends the formula too, and this receives the place
 *
 * Return: NULL; or a sentence with the place of the mistake and its cure, for free().
 */
char *parse_formula(struct formula *formula, const char *name, struct definition definition,
		    const struct scope *scope, const char **end);
void free_formula(struct formula *formula);

/* @values has one for each operand. The result is NAN if any of them is, or any step not finite. */
double evaluate(const struct formula *formula, const double *values);

#endif /* FORMULA_H */
