/* SPDX-License-Identifier: GPL-2.0 */
/* Descriptors, and what their closing tells of the end of a set. */
#ifndef SELFTESTS_FUZZ_HANDLE_H
#define SELFTESTS_FUZZ_HANDLE_H

#include "judge.h"

struct handle {
	struct file *file; /* or NULL */
	int fd;
};

static atomic_uint nr_children;

static void hold(struct file *file)
{
	file->kept++;
	file->unclosed++;
}

static void before_closing(struct file *file)
{
	if (!--file->kept)
		file->ended.maybe++;
}

/* A child has a copy of every descriptor and mapping. */
static void after_closing(struct file *file)
{
	if (!--file->unclosed && !nr_children)
		file->ended.sure = true;
}

static void drop(struct handle *handle)
{
	if (!handle->file)
		return;
	before_closing(handle->file);
	CHECK(!close(handle->fd), "%m");
	after_closing(handle->file);
	handle->file = NULL;
}

static struct handle duplicate(struct handle handle)
{
	if (handle.file) {
		hold(handle.file);
		handle.fd = dup(handle.fd);
		CHECK(handle.fd >= 0, "dup: %m");
	}
	return handle;
}

static void exchange(struct handle *a, struct handle *b)
{
	struct handle former = *a;

	*a = *b;
	*b = former;
}

#endif
