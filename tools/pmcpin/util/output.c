// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"
#include "words.h"
#include "writes.h"

#define PARTIAL "pmcpin-partial-"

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

/* linkat() replaces nothing, so an older file takes a second step. */
static bool give_name(int fd, const char *path)
{
	AUTO_FREE char *unnamed = format_text("/proc/self/fd/%d", fd);
	AUTO_FREE char *name = NULL;
	AUTO_FREE char *temporary = NULL;
	struct stat file;

	if (!linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW))
		return true;
	if (errno != EEXIST || fstat(fd, &file))
		return false;
	name = format_text(PARTIAL "%ju", (uintmax_t)file.st_ino);
	temporary = beside(path, name);
	if (linkat(AT_FDCWD, unnamed, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW))
		return false;
	if (!rename(temporary, path))
		return true;
	unlink(temporary);
	return false;
}

/* These return 0 or an errno. */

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

static int fill(int fd, const char *path, const char *text, size_t size)
{
	int err = copy_ownership(fd, path) ?: write_all(fd, text, size);

	return err ?: (fsync(fd) ? errno : 0);
}

/* The new file has no name until it is whole, so a kill leaves nothing of it. */
static int replace_by_unnamed(const char *path, const char *text, size_t size, int *fd)
{
	AUTO_FREE char *folder = beside(path, ".");

	*fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (*fd < 0)
		return errno;
	if (!text)
		return 0;
	return fill(*fd, path, text, size) ?: (give_name(*fd, path) ? 0 : EOPNOTSUPP);
}

/* For file systems without O_TMPFILE, such as NFS. What a kill leaves can at least be seen. */
static int replace_by_named(const char *path, const char *text, size_t size, int *fd)
{
	AUTO_FREE char *temporary = beside(path, PARTIAL "XXXXXX");
	int err = 0;

	*fd = mkostemp(temporary, O_CLOEXEC);
	if (*fd < 0)
		return errno;
	if (text)
		err = fill(*fd, path, text, size) ?: (rename(temporary, path) ? errno : 0);
	if (!text || err)
		unlink(temporary);
	return err;
}

/*
 * Without a text, this only tries whether a file can be made there. With @kept, the new file
 * stays open as that.
 */
static int replace(const char *path, const char *text, size_t size, int *kept)
{
	int fd, err = replace_by_unnamed(path, text, size, &fd);

	if (err == EOPNOTSUPP) {
		if (fd >= 0)
			close(fd);
		err = replace_by_named(path, text, size, &fd);
	}
	if (kept && !err)
		*kept = fd;
	else if (fd >= 0)
		close(fd);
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
	return replace(output->path, NULL, 0, NULL);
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

static bool conclude_write(struct output *output, int err, const char *text, size_t size)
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
		err = replace(output->path, text, size, NULL);
	else
		err = extend_file(output, text, size) ?: (fsync(output->fd) ? errno : 0);
	return conclude_write(output, err, text, size);
}

bool write_part(struct output *output, const char *text, size_t size)
{
	size_t left;
	int err;

	if (output->path) {
		err = output->fd < 0 ? replace(output->path, text, size, &output->fd) :
				       extend_file(output, text, size);
		return conclude_write(output, err, text, size);
	}
	add_to_backlog(output, text, size);
	left = output->backlog_size;
	err = write_some(output->fd, output->backlog, &left);
	if (err)
		return conclude_write(output, err, output->backlog, output->backlog_size);
	memmove(output->backlog, output->backlog + output->backlog_size - left, left);
	output->backlog_size = left;
	return true;
}

void begin_stream(struct output *output)
{
	if (!output->path)
		return;
	output->partial = beside(output->path, PARTIAL "XXXXXX");
	output->fd = mkostemp(output->partial, O_CLOEXEC);
	output->error = output->fd < 0 ? errno : copy_ownership(output->fd, output->path);
}

void write_stream(struct output *output, const void *bytes, size_t size)
{
	if (!output->error)
		output->error = write_all(output->fd, bytes, size);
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
		complain("cannot write to '%s': %s; %s%s", output->name, describe(output->error),
			 output->partial ? "what could be saved is in " : "give -o another file",
			 output->partial ?: "");
	return !output->error;
}
