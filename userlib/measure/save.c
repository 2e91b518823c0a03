// SPDX-License-Identifier: MIT
/*
 * Saving a recorder as CSV, whose format is in docs/recorder.md, with a description beside it.
 * Both files are whole before either gets a name, so a kill leaves nothing.
 */
#define _FILE_OFFSET_BITS 64
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder.h"
#include "util/csv.h"
#include "util/draft.h"

typedef void printer(FILE *file, const struct recorder *recorder);

static const char *const own_columns[] = {
	"thread",	  "tag",      "label",	    "tsc_start", "tsc_ticks",
	"kernel_entries", "switches", "migrations",
};

/* fprintf() would take most of the time. */
static void put_number(FILE *file, uint64_t number, char after)
{
	char digits[sizeof("18446744073709551615")];
	size_t at = sizeof(digits) - 1;

	digits[at] = after;
	do
		digits[--at] = (char)('0' + number % 10);
	while (number /= 10);
	fwrite_unlocked(digits + at, 1, sizeof(digits) - at, file);
}

/* An event that has the name of an earlier column gets its place in the list as well. */
static void put_event_name(FILE *file, const struct recorder *recorder, unsigned int index)
{
	const char *name = recorder->events[index].name;
	bool taken = false;
	char suffix[16] = "";

	for (size_t i = 0; i < LENGTH(own_columns); i++)
		taken |= !strcmp(name, own_columns[i]);
	for (unsigned int i = 0; i < index; i++)
		taken |= !strcmp(name, recorder->events[i].name);
	if (taken)
		snprintf(suffix, sizeof(suffix), " #%u", index + 1);
	csv_print_quoted(file, csv_needs_apostrophe(name), name, suffix);
}

static void put_sample(FILE *file, const struct recorder *recorder,
		       const struct pmcpin_sample *sample)
{
	put_number(file, sample->thread, ',');
	put_number(file, sample->tag, ',');
	if (recorder->nr_labels) {
		const char *label = pmcpin_recorder_find_label(recorder, sample->tag);

		if (label)
			csv_print_quoted(file, csv_needs_apostrophe(label), label, "");
		fputc_unlocked(',', file);
	}
	put_number(file, sample->tsc_start, ',');
	put_number(file, sample->tsc_ticks, ',');
	for (unsigned int i = 0; i < recorder->nr_events; i++) {
		if (sample->counted)
			put_number(file, sample->counts[i], ',');
		else
			fputc_unlocked(',', file);
	}
	if (sample->kernel_entries == PMCPIN_NO_TALLY) {
		fputs_unlocked(",,\n", file);
		return;
	}
	put_number(file, sample->kernel_entries, ',');
	put_number(file, sample->switches, ',');
	put_number(file, sample->migrations, '\n');
}

static void put_csv(FILE *file, const struct recorder *recorder)
{
	struct pmcpin_sample sample;

	fprintf(file, "thread,tag,%stsc_start,tsc_ticks,", recorder->nr_labels ? "label," : "");
	for (unsigned int i = 0; i < recorder->nr_events; i++) {
		put_event_name(file, recorder, i);
		fputc(',', file);
	}
	fputs("kernel_entries,switches,migrations\n", file);

	for (uint64_t i = 0; !ferror(file) && !pmcpin_recorder_get(&recorder->hot, i, &sample); i++)
		put_sample(file, recorder, &sample);
}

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

static int write_draft(struct draft *draft, const char *path, const char *suffix, bool named,
		       printer *print, const struct recorder *recorder)
{
	int err = pmcpin_draft_init(draft, path, suffix) ?: pmcpin_draft_open(draft, named);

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
	err = write_draft(&csv, path, *suffix, named, put_csv, recorder);
	if (!err) {
		*suffix = ".json";
		err = write_draft(&json, path, *suffix, named, pmcpin_write_description, recorder);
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
		return print_and_close(fcntl(fd, F_DUPFD_CLOEXEC, 0), put_csv, recorder);
	if (!stat(path, &file) && !S_ISREG(file.st_mode))
		return print_and_close(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), put_csv,
				       recorder);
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
	qsort(order, recorder->nr_ranked, sizeof(*order), compare_u64);
	return order;
}

int pmcpin_recorder_save(const struct pmcpin_recorder *recorder, const char *path,
			 struct pmcpin_error *why)
{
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
	view.heap = view.nr_ranked ? order_by_time(&view) : NULL;
	if (view.nr_ranked && !view.heap)
		return pmcpin_fail_system(why, ENOMEM, "sort the samples");
	err = save_without_signals(&view, path, &suffix);
	free(view.heap);
	if (!err)
		return 0;

	length = strlen(path);
	return pmcpin_fail(why, -err, PMCPIN_REASON_FILE, -1, "cannot write '%s%s': %s; %s",
			   path + (length > 120 ? length - 120 : 0), suffix, strerror(-err),
			   "the samples are still in the recorder, so save them elsewhere");
}
