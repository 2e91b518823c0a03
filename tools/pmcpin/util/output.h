/* SPDX-License-Identifier: MIT */
/* Where a result goes. A regular file is replaced whole, or not at all. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "userlib/util/draft.h"

struct output {
	const char *name; /* for messages */
	char *path;	  /* the regular file to replace, or NULL */
	int fd;		  /* what to write to; for a path, -1 until a part has been written */
	int error;	  /* the errno that stopped a stream, or 0 */
	char *backlog;	  /* what a stalled reader has yet to take of the parts */
	size_t backlog_size;
	struct draft draft; /* for @path */
};

/* Die unless @name can be written, but change nothing. NULL is standard error, "-" output. */
void prepare_output(struct output *output, const char *name);

/* After a failure this complains, and puts the text on standard error so that it is not lost. */
bool write_output(struct output *output, const char *text, size_t size);

/* For a text too large to hold. @print may be called twice. After a failure this complains. */
bool print_output(struct output *output, void (*print)(FILE *file, const void *data),
		  const void *data);

/*
 * As write_output(), for a part that it will continue. The first replaces a file, which then
 * grows. This does not wait for a reader: what is not taken goes to the backlog.
 */
bool write_part(struct output *output, const char *text, size_t size);

/* In place of that, for what is written bit by bit. After an error, writes do nothing. */
void begin_stream(struct output *output);
void write_stream(struct output *output, const void *bytes, size_t size);
void cancel_stream(struct output *output);
/* After a failure this complains, and leaves what was written beside the file. */
bool end_stream(struct output *output);

#endif /* OUTPUT_H */
