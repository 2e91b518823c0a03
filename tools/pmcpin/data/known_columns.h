/* SPDX-License-Identifier: MIT */
/* The columns of CSV that pmcpin writes itself, and so knows by their names. */
#ifndef KNOWN_COLUMNS_H
#define KNOWN_COLUMNS_H

#include "csv.h"
#include "dataset.h"

struct known_column {
	const char *name;
	enum role role;
};

/* This changes "Kernel Entries" to Kernel_Entries. An unknown name stays, and gives NULL. */
const struct known_column *recognize_column(const struct csv *header, char *name);

#endif /* KNOWN_COLUMNS_H */
