// SPDX-License-Identifier: GPL-2.0
/* Descriptors, and what their closing tells of the end of a set. */
#include "handle.h"

atomic_uint nr_children;

void file_hold(struct file *file)
{
	file->kept++;
	file->unclosed++;
}

void before_closing(struct file *file)
{
	if (!--file->kept)
		file->ended.maybe++;
}

void after_closing(struct file *file)
{
	if (!--file->unclosed && !nr_children)
		file->ended.sure = true;
}

void handle_close(struct handle *handle)
{
	if (!handle->file)
		return;
	before_closing(handle->file);
	CHECK(!close(handle->fd), "%m");
	after_closing(handle->file);
	handle->file = NULL;
}

struct handle handle_dup(struct handle handle)
{
	if (handle.file) {
		file_hold(handle.file);
		handle.fd = dup(handle.fd);
		CHECK(handle.fd >= 0, "dup: %m");
	}
	return handle;
}

void handle_swap(struct handle *a, struct handle *b)
{
	struct handle former = *a;

	*a = *b;
	*b = former;
}
