// SPDX-License-Identifier: MIT
/* Both files are written whole before either gets a name, so a killed save leaves nothing. */
#define _FILE_OFFSET_BITS 64
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/error.h"
#include "recorder.h"

struct draft {
	char path[PATH_MAX];
	char temporary[PATH_MAX]; /* empty for a file that is written in place */
	char link[32];		  /* in /proc, of a file that has no name yet */
	bool named;		  /* @temporary exists */
	FILE *file;
};

#define WRITING (O_WRONLY | O_CLOEXEC | O_NOCTTY)

static int failure(void)
{
	int err = -errno;

	return err ?: -EIO;
}

static int adopt(struct draft *draft, int fd)
{
	if (fd < 0)
		return failure();
	draft->file = fdopen(fd, "w");
	if (draft->file)
		return 0;
	close(fd);
	return -ENOMEM;
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

/* Unlike realpath(), this also finds a file that does not exist yet. stat() has ruled out loops. */
static int follow_links(char path[PATH_MAX])
{
	char target[PATH_MAX];
	ssize_t length;

	while ((length = readlink(path, target, sizeof(target))) > 0) {
		int kept = *target == '/' ? 0 : folder_length(path);

		if (kept + length >= PATH_MAX)
			return -ENAMETOOLONG;
		memcpy(path + kept, target, length);
		path[kept + length] = '\0';
	}
	return 0;
}

/* Returns a file without a name, or -1: NFS has none such, and naming it takes /proc. */
static int open_unnamed(struct draft *draft)
{
	char folder[PATH_MAX + 1];
	int fd;

	snprintf(folder, sizeof(folder), "%.*s.", folder_length(draft->path), draft->path);
	fd = open(folder, WRITING | O_TMPFILE, DEFFILEMODE);
	if (fd < 0)
		return -1;
	snprintf(draft->link, sizeof(draft->link), "/proc/thread-self/fd/%d", fd);
	if (!access(draft->link, F_OK))
		return fd;
	close(fd);
	return -1;
}

static int open_draft(struct draft *draft, const char *path, const char *suffix)
{
	struct stat former;
	bool exists;
	int fd, err;

	if (snprintf(draft->path, PATH_MAX, "%s%s", path, suffix) >= PATH_MAX)
		return -ENAMETOOLONG;
	exists = !stat(draft->path, &former);
	if (exists && S_ISDIR(former.st_mode))
		return -EISDIR;
	if (exists ? access(draft->path, W_OK) : errno != ENOENT)
		return failure();
	err = follow_links(draft->path);
	if (err)
		return err;

	if (snprintf(draft->temporary, PATH_MAX, "%.*spmcpin-partial-%ld-%llx",
		     folder_length(draft->path), draft->path, syscall(SYS_gettid),
		     (unsigned long long)pmcpin_now().tsc) >= PATH_MAX)
		return -ENAMETOOLONG;
	fd = open_unnamed(draft);
	if (fd < 0) {
		fd = open(draft->temporary, WRITING | O_CREAT | O_EXCL, DEFFILEMODE);
		if (fd < 0)
			return failure();
		draft->named = true;
	}
	if (exists)
		fchmod(fd, former.st_mode & ACCESSPERMS);
	return adopt(draft, fd);
}

/* Call it straight after writing, while errno is that of a write that failed. */
static int finish(struct draft *draft)
{
	FILE *file = draft->file;

	if (ferror(file) || fflush(file) || (*draft->temporary && fsync(fileno(file))))
		return failure();
	if (*draft->temporary)
		return 0;
	draft->file = NULL;
	return fclose(file) ? failure() : 0;
}

/* A link cannot replace a file, so there has to be another name for a moment. */
static int name(struct draft *draft)
{
	if (!draft->named &&
	    linkat(AT_FDCWD, draft->link, AT_FDCWD, draft->temporary, AT_SYMLINK_FOLLOW))
		return failure();
	draft->named = true;
	return 0;
}

static int replace(struct draft *draft)
{
	if (rename(draft->temporary, draft->path))
		return failure();
	draft->named = false;
	return 0;
}

static void discard(struct draft *draft)
{
	if (draft->file)
		fclose(draft->file);
	if (draft->named)
		unlink(draft->temporary);
}

/* No signal may end the process between these steps. The caller restores the mask. */
static int commit(struct draft *csv, struct draft *json, const char **suffix)
{
	sigset_t all;
	int err;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	*suffix = "";
	err = name(csv);
	if (err)
		return err;
	*suffix = ".json";
	err = name(json) ?: replace(json);
	if (err)
		return err;
	*suffix = "";
	return replace(csv);
}

/* The file that the path names if the process has it open already, or -1. */
static int own_file(const char *path)
{
	static const char folder[] = "/dev/fd/";
	char *end;
	long fd;

	if (!strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	if (strncmp(path, folder, strlen(folder)) != 0)
		return -1;
	fd = strtol(path + strlen(folder), &end, 10);
	return *end || end == path + strlen(folder) || fd > INT_MAX ? -1 : (int)fd;
}

/* A pipe, a device or an open file is written in place. */
static int open_csv(struct draft *draft, const char *path)
{
	int fd = own_file(path);
	struct stat file;

	if (fd >= 0)
		return adopt(draft, fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (!stat(path, &file) && !S_ISREG(file.st_mode))
		return adopt(draft, open(path, WRITING));
	return open_draft(draft, path, "");
}

/* *suffix tells which file an error is about. */
static int save(const struct recorder *recorder, const char *path, const char **suffix)
{
	struct draft csv = {}, json = {};
	int err = open_csv(&csv, path);
	uint64_t uncounted = 0;

	if (csv.file) {
		uncounted = pmcpin_write_csv(csv.file, recorder);
		err = finish(&csv);
	}
	if (!err && *csv.temporary) {
		*suffix = ".json";
		err = open_draft(&json, path, *suffix);
		if (!err) {
			pmcpin_write_description(json.file, recorder, uncounted);
			err = finish(&json) ?: commit(&csv, &json, suffix);
		}
	}
	discard(&csv);
	discard(&json);
	return err;
}

/* A write beyond RLIMIT_FSIZE, or to a pipe with no reader, would kill the process. */
static int save_unsignalled(const struct recorder *recorder, const char *path, const char **suffix)
{
	sigset_t signals, former;
	int err;

	sigemptyset(&signals);
	sigaddset(&signals, SIGXFSZ);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, &former);
	err = save(recorder, path, suffix);
	if (err == -EFBIG || err == -EPIPE) {
		sigdelset(&signals, err == -EFBIG ? SIGPIPE : SIGXFSZ);
		sigtimedwait(&signals, NULL, &(struct timespec){});
	}
	sigprocmask(SIG_SETMASK, &former, NULL);
	return err;
}

/* The worst are in no order. A copy of their rows could be more than the memory that is left. */
static struct ranked *order_by_time(const struct recorder *recorder)
{
	struct ranked *order = calloc(recorder->nr_ranked, sizeof(*order));

	if (!order)
		return NULL;
	for (size_t i = 0; i < recorder->nr_ranked; i++)
		order[i] = (struct ranked){ pmcpin_recorder_row(recorder, i)->tsc[0],
					    recorder->heap[i].row };
	qsort(order, recorder->nr_ranked, sizeof(*order), pmcpin_by_key);
	return order;
}

int pmcpin_recorder_save(const struct pmcpin_recorder *recorder, const char *path,
			 struct pmcpin_error *why)
{
	struct ranked *order = NULL;
	struct recorder view;
	const char *suffix = "";
	size_t length;
	int err;

	if (!path || !*path)
		return pmcpin_fail(why, ENOENT, PMCPIN_REASON_FILE, -1,
				   "the path is empty; name a file to save the samples in");
	pmcpin_audit(recorder_of(recorder));
	view = *recorder_of(recorder);
	view.audit.set = NULL;
	if (view.nr_ranked) {
		order = order_by_time(&view);
		if (!order)
			return pmcpin_fail_system(why, ENOMEM, "sort the samples");
		view.heap = order;
	}
	err = save_unsignalled(&view, path, &suffix);
	free(order);
	if (!err)
		return 0;

	length = strlen(path);
	return pmcpin_fail(why, -err, PMCPIN_REASON_FILE, -1, "cannot write '%s%s': %s; %s",
			   path + (length > 120 ? length - 120 : 0), suffix, strerror(-err),
			   "the samples are still in the recorder, so save them elsewhere");
}
