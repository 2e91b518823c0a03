/* SPDX-License-Identifier: MIT */
/* What the two operands of diff are. */
#ifndef DIFF_KINDS_H
#define DIFF_KINDS_H

enum kind {
	UNKNOWN_KIND,
	RESULTS,
	RECORDINGS,
	TRACES,
};

/* This takes nothing out of a pipe, and dies if they differ. What does not show is a result. */
enum kind kind_of_both(char **paths);

#endif /* DIFF_KINDS_H */
