// SPDX-License-Identifier: MIT
/* Saving a recorder. Both files are whole before either gets a name, so a kill leaves nothing. */
#define _FILE_OFFSET_BITS 64
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "recorder.h"
#include "util/draft.h"

typedef void printer(FILE *file, const struct recorder *recorder);

/* Closes @fd, which is -1 if it did not open. */
static int print_and_close(int fd, printer *print, const struct recorder *recorder)
{
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	int err = -errno;

	if (!file) {
		if (fd >= 0)
			close(fd);
		return err;
	}
	print(file, recorder);
	err = ferror(file) ? -errno ?: -EIO : 0;
	return fclose(file) && !err ? -errno : err;
}

static int write_draft(struct draft *draft, bool named, printer *print,
		       const struct recorder *recorder)
{
	int err = pmcpin_draft_open(draft, named);

	err = err ?: print_and_close(fcntl(draft->fd, F_DUPFD_CLOEXEC, 0), print, recorder);
	return err ?: (fsync(draft->fd) ? -errno : 0);
}

/* No signal may end the process between these steps. */
static int commit(struct draft *csv, struct draft *json, const char **suffix)
{
	sigset_t all, mask;
	int err;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	err = pmcpin_draft_name(csv) ?: pmcpin_draft_commit(json);
	if (!err) {
		*suffix = "";
		err = pmcpin_draft_commit(csv);
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return err;
}

/* *suffix tells which file an error is about. */
static int replace_files(const struct recorder *recorder, const char *path, bool named,
			 const char **suffix)
{
	struct draft csv, json;
	int err;

	*suffix = "";
	err = pmcpin_draft_init(&csv, path, *suffix);
	err = err ?: write_draft(&csv, named, pmcpin_write_csv, recorder);
	if (!err) {
		*suffix = ".json";
		err = pmcpin_draft_init(&json, path, *suffix);
		err = err ?: write_draft(&json, named, pmcpin_write_description, recorder);
		err = err ?: commit(&csv, &json, suffix);
		pmcpin_draft_close(&json);
	}
	pmcpin_draft_close(&csv);
	return err;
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

/* A pipe, a device or an open file is written in place, and gets no description. */
static int save(const struct recorder *recorder, const char *path, const char **suffix)
{
	int err, fd = own_file(path);
	struct stat file;

	if (fd >= 0)
		return print_and_close(fcntl(fd, F_DUPFD_CLOEXEC, 0), pmcpin_write_csv, recorder);
	if (!stat(path, &file) && !S_ISREG(file.st_mode))
		return print_and_close(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY),
				       pmcpin_write_csv, recorder);
	err = replace_files(recorder, path, false, suffix);
	return err == -ENOLINK ? replace_files(recorder, path, true, suffix) : err;
}

/* A write beyond RLIMIT_FSIZE, or to a pipe with no reader, would kill the process. */
static int save_without_signals(const struct recorder *recorder, const char *path,
				const char **suffix)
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

/* The worst samples are in no order. A copy of their rows might not fit in memory. */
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
	err = save_without_signals(&view, path, &suffix);
	free(order);
	if (!err)
		return 0;

	length = strlen(path);
	return pmcpin_fail(why, -err, PMCPIN_REASON_FILE, -1, "cannot write '%s%s': %s; %s",
			   path + (length > 120 ? length - 120 : 0), suffix, strerror(-err),
			   "the samples are still in the recorder, so save them elsewhere");
}
