/* SPDX-License-Identifier: GPL-2.0 */
/* Descriptors, and what their closing tells of the end of a set. */
#ifndef SELFTESTS_FUZZ_HANDLE_H
#define SELFTESTS_FUZZ_HANDLE_H

#include "check.h"

struct handle {
	struct file *file; /* or NULL */
	int fd;
};

extern atomic_uint nr_children;

void file_hold(struct file *file);
void before_closing(struct file *file);

/* A child has a copy of every descriptor and mapping. */
void after_closing(struct file *file);

void handle_close(struct handle *handle);
struct handle handle_dup(struct handle handle);
void handle_swap(struct handle *a, struct handle *b);

#endif
