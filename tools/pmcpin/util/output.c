// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"
#include "signals.h"

/* These return 0 or an errno. With @kept, the new file stays open as that. */
static int write_draft(struct draft *draft, bool named, const char *text, size_t size, int *kept)
{
	int err = -pmcpin_draft_open(draft, named) ?: write_all(draft->fd, text, size);

	err = err ?: (fsync(draft->fd) ? errno : -pmcpin_draft_commit(draft));
	if (kept && !err)
		*kept = draft->fd;
	else
		pmcpin_draft_close(draft);
	draft->fd = -1;
	return err;
}

static int replace(struct output *output, const char *text, size_t size, int *kept)
{
	int err = write_draft(&output->draft, false, text, size, kept);

	return err == ENOLINK ? write_draft(&output->draft, true, text, size, kept) : err;
}

static bool is_open_as(int fd, const struct stat *file)
{
	struct stat other;

	return !fstat(fd, &other) && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static int check_stream(struct output *output, int fd)
{
	output->fd = fd;
	return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? EBADF : 0;
}

static int check_file(struct output *output, const char *name)
{
	struct stat file;
	bool exists = !stat(name, &file);
	int err;

	/* The command writes there too, and replacing the file would lose that. */
	if (exists && is_open_as(STDOUT_FILENO, &file))
		return check_stream(output, STDOUT_FILENO);
	if (exists && is_open_as(STDERR_FILENO, &file))
		return check_stream(output, STDERR_FILENO);
	if (exists && (!S_ISREG(file.st_mode) || !strncmp(name, "/dev/fd/", strlen("/dev/fd/")))) {
		output->fd = open(name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
		return output->fd < 0 ? errno : 0;
	}
	output->path = output->draft.path;
	err = pmcpin_draft_init(&output->draft, name, "");
	err = err ?: pmcpin_draft_open(&output->draft, false);
	pmcpin_draft_close(&output->draft);
	return -err;
}

void prepare_output(struct output *output, const char *name)
{
	int err;

	*output = (struct output){ .name = name, .fd = -1 };
	if (!name) {
		output->name = "standard error";
		err = check_stream(output, STDERR_FILENO);
	} else if (!strcmp(name, "-")) {
		output->name = "standard output";
		err = check_stream(output, STDOUT_FILENO);
	} else {
		err = check_file(output, name);
	}
	if (err)
		die("cannot write to '%s': %s; give -o a file in a folder that you may write to",
		    output->name, strerror(err));
}

static const char *describe(int err)
{
	return err == EINTR ? "nothing reads it, and a signal came" : strerror(err);
}

static void add_to_backlog(struct output *output, const char *text, size_t size)
{
	output->backlog = must(realloc(output->backlog, output->backlog_size + size + 1));
	memcpy(output->backlog + output->backlog_size, text, size);
	output->backlog_size += size;
}

static bool finish_write(struct output *output, int err, const char *text, size_t size)
{
	if (err && output->fd != STDERR_FILENO) {
		complain("cannot write to '%s': %s; save the result from below", output->name,
			 describe(err));
		write_all(STDERR_FILENO, text, size);
	}
	output->backlog_size = 0;
	return !err;
}

/* A row that is cut off could pass for one with smaller numbers, so it is taken back. */
static int extend_file(const struct output *output, const char *text, size_t size)
{
	off_t end = lseek(output->fd, 0, SEEK_CUR);
	int err = write_all(output->fd, text, size);

	if (err && !ftruncate(output->fd, end))
		lseek(output->fd, end, SEEK_SET);
	return err;
}

bool write_output(struct output *output, const char *text, size_t size)
{
	int err;

	if (output->backlog_size) {
		add_to_backlog(output, text, size);
		text = output->backlog;
		size = output->backlog_size;
	}
	if (!output->path)
		err = write_all(output->fd, text, size);
	else if (output->fd < 0)
		err = replace(output, text, size, NULL);
	else
		err = extend_file(output, text, size) ?: (fsync(output->fd) ? errno : 0);
	return finish_write(output, err, text, size);
}

bool write_part(struct output *output, const char *text, size_t size)
{
	size_t left;
	int err;

	if (output->path) {
		err = output->fd < 0 ? replace(output, text, size, &output->fd) :
				       extend_file(output, text, size);
		return finish_write(output, err, text, size);
	}
	add_to_backlog(output, text, size);
	left = output->backlog_size;
	err = write_some(output->fd, output->backlog, &left);
	if (err)
		return finish_write(output, err, output->backlog, output->backlog_size);
	memmove(output->backlog, output->backlog + output->backlog_size - left, left);
	output->backlog_size = left;
	return true;
}

void begin_stream(struct output *output)
{
	if (!output->path)
		return;
	output->error = -pmcpin_draft_open(&output->draft, true);
	output->fd = output->draft.fd;
}

void write_stream(struct output *output, const void *bytes, size_t size)
{
	if (!output->error)
		output->error = write_all(output->fd, bytes, size);
}

void cancel_stream(struct output *output)
{
	if (output->path)
		pmcpin_draft_close(&output->draft);
}

bool end_stream(struct output *output)
{
	if (output->path && !output->error)
		output->error = fsync(output->fd) ? errno : -pmcpin_draft_commit(&output->draft);
	if (output->error && output->draft.named)
		complain("cannot write to '%s': %s; what could be saved is in %s", output->name,
			 describe(output->error), output->draft.temporary);
	else if (output->error)
		complain("cannot write to '%s': %s; give -o another file", output->name,
			 describe(output->error));
	return !output->error;
}

static ssize_t write_cookie(void *cookie, const char *bytes, size_t size)
{
	struct output *output = cookie;

	write_stream(output, bytes, size);
	return output->error ? 0 : (ssize_t)size;
}

static int print_draft(struct output *output, bool named, void (*print)(FILE *, const void *),
		       const void *data)
{
	FILE *file =
		must(fopencookie(output, "w", (cookie_io_functions_t){ .write = write_cookie }));
	static char buffer[1 << 16];

	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	output->error = output->path ? -pmcpin_draft_open(&output->draft, named) : 0;
	if (output->path)
		output->fd = output->draft.fd;
	print(file, data);
	fclose(file);
	if (output->path && !output->error)
		output->error = fsync(output->fd) ? errno : -pmcpin_draft_commit(&output->draft);
	cancel_stream(output);
	return output->error;
}

bool print_output(struct output *output, void (*print)(FILE *file, const void *data),
		  const void *data)
{
	int err = print_draft(output, false, print, data);

	if (err == ENOLINK)
		err = print_draft(output, true, print, data);
	if (err)
		complain("cannot write to '%s': %s; give -o another file", output->name,
			 describe(err));
	return !err;
}
