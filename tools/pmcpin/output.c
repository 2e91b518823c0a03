// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"
#include "signals.h"

#define STALL_MS 1000

/* The path of @name in the folder that holds @path. */
static char *beside(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');

	return format_text("%.*s%s", slash && *name != '/' ? (int)(slash + 1 - path) : 0, path,
			   name);
}

/* Unlike realpath(), this also finds a file that does not exist yet. stat() has ruled out loops. */
static char *follow_links(const char *name)
{
	char *path = must(strdup(name)), target[PATH_MAX];
	ssize_t length;

	while ((length = readlink(path, target, sizeof(target) - 1)) > 0) {
		char *link = path;

		target[length] = '\0';
		path = beside(link, target);
		free(link);
	}
	return path;
}

/* These return 0 or an errno. */

static int write_all(int fd, const char *text, size_t size)
{
	while (size) {
		ssize_t written = write(fd, text, size);

		if (written < 0)
			return errno;
		text += written;
		size -= written;
	}
	return 0;
}

/* Signals are held, so a write to a pipe that nobody empties would outlast any of them. */
static int write_unless_stalled(int fd, const char *text, size_t size)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };
	int err = 0;

	for (size_t at = 0; !err && at < size; at += PIPE_BUF) {
		while (!err && !poll(&room, 1, STALL_MS))
			err = interruption() ? EINTR : 0;
		if (!err)
			err = write_all(fd, text + at, MIN(size - at, PIPE_BUF));
	}
	return err;
}

/* As far as we may: only root can give a file away, and some file systems have no modes. */
static int copy_ownership(int fd, const char *path)
{
	mode_t mask = umask(0);
	struct stat former;

	umask(mask);
	if (stat(path, &former))
		former.st_mode = DEFFILEMODE & ~mask;
	else if (fchown(fd, former.st_uid, former.st_gid) && errno == EDQUOT)
		return errno;
	fchmod(fd, former.st_mode & ACCESSPERMS);
	return 0;
}

/* Without a text, this only tries whether a file can be made there. */
static int replace(const char *path, const char *text, size_t size)
{
	char *temporary = beside(path, ".pmcpin-XXXXXX");
	int fd = mkostemp(temporary, O_CLOEXEC);
	int err = fd < 0 ? errno : 0;

	if (fd >= 0) {
		if (text)
			err = copy_ownership(fd, path) ?: write_all(fd, text, size);
		if (text && !err && (fsync(fd) || rename(temporary, path)))
			err = errno;
		if (!text || err)
			unlink(temporary);
		close(fd);
	}
	free(temporary);
	return err;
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

	if (stat(name, &file)) {
		if (errno != ENOENT || !*name)
			return errno;
	} else if (is_open_as(STDOUT_FILENO, &file)) {
		/* The command writes there too, and replacing the file would lose that. */
		return check_stream(output, STDOUT_FILENO);
	} else if (is_open_as(STDERR_FILENO, &file)) {
		return check_stream(output, STDERR_FILENO);
	} else if (!S_ISREG(file.st_mode) || !strncmp(name, "/dev/fd/", strlen("/dev/fd/"))) {
		output->fd = open(name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
		return output->fd < 0 ? errno : 0;
	} else if (access(name, W_OK)) {
		return errno;
	}
	output->path = follow_links(name);
	return replace(output->path, NULL, 0);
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

bool write_output(const struct output *output, const char *text, size_t size)
{
	int err = output->path ? replace(output->path, text, size) :
				 write_all(output->fd, text, size);

	if (err && output->fd != STDERR_FILENO) {
		complain("cannot write to '%s': %s; save the result from below", output->name,
			 strerror(err));
		write_all(STDERR_FILENO, text, size);
	}
	return !err;
}

void begin_stream(struct output *output)
{
	if (!output->path)
		return;
	output->partial = beside(output->path, "pmcpin-partial-XXXXXX");
	output->fd = mkostemp(output->partial, O_CLOEXEC);
	output->error = output->fd < 0 ? errno : copy_ownership(output->fd, output->path);
}

void write_stream(struct output *output, const void *bytes, size_t size)
{
	if (!output->error)
		output->error = output->path ? write_all(output->fd, bytes, size) :
					       write_unless_stalled(output->fd, bytes, size);
}

void cancel_stream(const struct output *output)
{
	if (output->partial && output->fd >= 0)
		unlink(output->partial);
}

bool end_stream(struct output *output)
{
	if (output->partial && !output->error &&
	    (fsync(output->fd) || rename(output->partial, output->path)))
		output->error = errno;
	if (output->error)
		complain("cannot write to '%s': %s; %s%s", output->name, strerror(output->error),
			 output->partial ? "what could be saved is in " : "give -o another file",
			 output->partial ?: "");
	return !output->error;
}
