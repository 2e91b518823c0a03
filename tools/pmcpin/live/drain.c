// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drain.h"
#include "util/text.h"

#define TMPFS "/dev/shm"

static bool is_dots(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
}

static __attribute__((noreturn)) void refuse_folder(const char *path)
{
	int err = errno;

	die("cannot use the folder '%s': %s; name another with -o", printable(path), strerror(err));
}

void check_folder(const char *path)
{
	DIR *folder = opendir(path);

	if (!folder && errno != ENOENT)
		refuse_folder(path);
	for (struct dirent *file; folder && (file = readdir(folder));)
		if (!is_dots(file->d_name))
			die("the folder '%s' is not empty; remove it, or name another with -o",
			    printable(path));
	if (folder)
		closedir(folder);
}

/* Beside the counts, it has the rings of threads that were killed while being set up. */
static void remove_live_folder(struct drain *drain)
{
	DIR *folder = drain->lock < 0 ? NULL : opendir(drain->live);

	for (struct dirent *file; folder && (file = readdir(folder));)
		if (!is_dots(file->d_name))
			unlinkat(drain->lock, file->d_name, 0);
	if (folder)
		closedir(folder);
	rmdir(drain->live);
	rmdir(drain->private);
}

static void close_thread(struct drain *drain, struct drained *thread)
{
	close(thread->saved.fd);
	close_ring(&thread->ring);
	*thread = drain->threads[--drain->nr_open];
}

/* Without our locks, the live folder is a flight recorder, in which a reader goes on. */
static void give_up(struct drain *drain, int err)
{
	AUTO_FREE char *shown = printable(drain->folder);

	complain("cannot write in '%s': %s; from now on, only the latest entries are kept", shown,
		 strerror(err));
	add_problem(&drain->problems, "unsaved", "keep them with cp -rL, and then remove that",
		    "the trace is incomplete, and '%s' links to its latest entries in %s", shown,
		    drain->private);
	drain->failed = true;
	while (drain->nr_open)
		close_thread(drain, drain->threads);
	flock(drain->lock, LOCK_UN);
}

/* With too few files, a ring waits for its turn. What it loses meanwhile is counted. */
static bool take_ring(void *data, const char *name)
{
	struct drain *drain = data;
	struct drained thread;
	const char *problem;
	int err;

	drain->lacked_files |= drain->nr_open >= drain->most_open;
	if (drain->failed || drain->nr_open >= drain->most_open)
		return false;
	problem = open_ring(&thread.ring, drain->live, name);
	if (problem) {
		AUTO_FREE char *shown = printable(name);

		add_problem(&drain->problems, "unsaved", "trace again",
			    "the ring %s %s, so its thread is missing", shown, problem);
		return true;
	}
	err = begin_saving(&thread.saved, &thread.ring, drain->folder);
	if (err) {
		close_ring(&thread.ring);
		give_up(drain, err);
		return false;
	}
	drain->nr_threads++;
	drain->nr_uncounted += !thread.ring.header->nr_counts;
	drain->threads = must(reallocarray(drain->threads, drain->nr_open + 1, sizeof(thread)));
	drain->threads[drain->nr_open++] = thread;
	return true;
}

/* The library makes a missing folder, but not its parent. So a straggler leaves nothing. */
void begin_drain(struct drain *drain)
{
	AUTO_FREE char *shown = printable(drain->folder);
	bool has_private, is_ready;
	int err;

	drain->made_folder = !mkdir(drain->folder, ACCESSPERMS);
	if (!drain->made_folder && errno != EEXIST)
		refuse_folder(drain->folder);
	check_folder(drain->folder);
	drain->private = must(strdup(TMPFS "/pmcpin-trace-XXXXXX"));
	has_private = mkdtemp(drain->private);
	drain->live = format_text("%s/rings", drain->private);
	drain->link = format_text("%s/" LIVE_FOLDER, drain->folder);
	drain->finder = (struct finder){ .folder = drain->live, .take = take_ring, .data = drain };
	drain->least_capacity = UINT64_MAX;
	drain->lock = has_private && !mkdir(drain->live, ACCESSPERMS) ?
			      open(drain->live, O_RDONLY | O_CLOEXEC) :
			      -1;
	/* Later there may be no room for it, or the program may not be allowed to make it. */
	err = drain->lock < 0 ? errno : write_missing(drain->live, (struct missing){});
	is_ready = !err;
	if (is_ready && !flock(drain->lock, LOCK_EX) && !symlink(drain->live, drain->link))
		return;
	err = err ?: errno;
	if (has_private)
		remove_live_folder(drain);
	if (drain->made_folder)
		rmdir(drain->folder);
	if (!is_ready)
		die("cannot make a folder in " TMPFS ": %s; mount a writable tmpfs with room there",
		    strerror(err));
	die("cannot make a link in '%s': %s; name another folder with -o", shown, strerror(err));
}

static void finish_thread(struct drain *drain, struct drained *thread)
{
	AUTO_FREE char *path = format_text("%s/%s", drain->live, thread->ring.name);

	drain->nr_markers += thread->saved.nr_markers;
	for (int i = 0; i < NR_LOSSES; i++)
		drain->nr_lost[i] += thread->saved.nr_lost[i];
	if (thread->saved.nr_lost[LOSS_OVERWRITTEN])
		drain->least_capacity = MIN(drain->least_capacity, thread->ring.header->capacity);
	unlink(path);
	close_thread(drain, thread);
}

/* Each ring is saved up to where it was when its turn came, so none can starve the others. */
static bool save_round(struct drain *drain, bool last)
{
	bool busy = false;

	find_rings(&drain->finder, last);
	for (size_t i = drain->nr_open; i--;) {
		struct drained *thread = &drain->threads[i];
		uint64_t before = thread->saved.nr_entries;
		int err;

		refresh_ring(&thread->ring);
		err = save_entries(&thread->saved, &thread->ring);
		/* NFS may tell of a full disk only at a close. The copy keeps the lock. */
		if (!err && (last || !thread->ring.alive) && close(dup(thread->saved.fd)))
			err = errno;
		if (err) {
			give_up(drain, err);
			return false;
		}
		busy |= thread->saved.nr_entries != before;
		if (last || !thread->ring.alive)
			finish_thread(drain, thread);
	}
	return busy;
}

bool drain_rings(struct drain *drain)
{
	if (is_time_to_move()) {
		struct cpus pinned = drain->command_cpus;

		for (size_t i = 0; i < drain->nr_open; i++)
			add_pinned_cpus(&pinned, drain->threads[i].ring.header->tid);
		keep_off(&pinned);
	}
	return !drain->failed && save_round(drain, false);
}

static void save_missing(struct drain *drain)
{
	struct missing missing = read_missing(drain->live);
	int err = 0;

	for (int why = 0; why < NR_MISSING; why++) {
		AUTO_FREE char *text = missing_text(why, missing.nr[why]);

		if (missing.nr[why])
			add_problem(&drain->problems, missing_name(why), NULL, "%s", text);
		drain->nr_missing += missing.nr[why];
	}
	if (drain->nr_missing && !drain->failed)
		err = write_missing(drain->folder, missing);
	if (err)
		give_up(drain, err);
}

void end_drain(struct drain *drain, bool started)
{
	for (bool more = started; more && !drain->failed; more = drain->finder.nr_waiting)
		save_round(drain, true);
	save_missing(drain);
	if (drain->failed)
		return;
	unlink(drain->link);
	remove_live_folder(drain);
	if (!started && drain->made_folder)
		rmdir(drain->folder);
}
