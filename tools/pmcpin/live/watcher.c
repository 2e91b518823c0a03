// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "node/sysroot.h"
#include "userlib/core/set.h"
#include "util/json.h"
#include "util/text.h"
#include "watcher.h"

/* So many of a running thread's earlier entries are read, to find the regions that are open. */
#define BACKLOG 16384

#define NOT_YET UINT64_MAX

struct watched_thread {
	struct watcher *watcher;
	struct ring ring;
	struct walk walk;
	double ns_per_tick;
	uint64_t last_tsc; /* of the former walks */
	bool harmed;
	uint32_t nr_names; /* in @regions */
	size_t columns[MAX_FIGURES];
	struct watched_region *regions[1 + TRACE_MAX_NAMES];
};

static struct watched_region *region_of(struct watched_thread *thread, uint32_t number)
{
	struct watched_region **region = &thread->regions[number];
	const char *name = thread->ring.names[number];
	struct watcher *watcher = thread->watcher;

	for (size_t i = 0; !*region && i < watcher->nr_regions; i++)
		if (!strcmp(watcher->regions[i]->name, name))
			*region = watcher->regions[i];
	if (!*region) {
		*region = must(calloc(1, sizeof(**region)));
		(*region)->name = must(strdup(name));
		*APPEND(watcher->regions, watcher->nr_regions) = *region;
	}
	while ((*region)->nr_columns < watcher->nr_columns)
		memset(APPEND((*region)->columns, (*region)->nr_columns), 0,
		       sizeof(*(*region)->columns));
	return *region;
}

/* So the regions are listed in the order of their first use, even if they never end. */
static void begun(struct walk *walk, struct pass *pass)
{
	struct watched_thread *thread = walk->user;

	while (thread->nr_names < pass->name)
		region_of(thread, ++thread->nr_names);
}

static void ended(struct walk *walk, struct pass *pass)
{
	struct watched_thread *thread = walk->user;
	unsigned int nr = 1 + (pass->counted ? walk->ring->header->nr_counts : 0);
	double ns = MIN((double)pass->total[0] * thread->ns_per_tick + 0.5, (double)INT64_MAX);
	struct watched_region *region = region_of(thread, pass->name);

	if (pass->tsc_end <= thread->watcher->since || pass->tsc_end < thread->last_tsc)
		return;
	for (int period = 0; period < NR_PERIODS; period++) {
		region->count[period]++;
		for (unsigned int i = 0; i < nr; i++)
			add_to_histogram(&region->columns[thread->columns[i]][period],
					 i ? pass->total[i] : (uint64_t)ns);
	}
}

/* An event that a thread has twice gets two columns. */
static void choose_column(struct watched_thread *thread, unsigned int figure, const char *name)
{
	struct watcher *watcher = thread->watcher;
	size_t column = 1;

	for (unsigned int i = 1; i < figure; i++)
		if (!strcmp(watcher->columns[thread->columns[i]], name))
			column = thread->columns[i] + 1;
	while (column < watcher->nr_columns && strcmp(watcher->columns[column], name) != 0)
		column++;
	if (column == watcher->nr_columns)
		*APPEND(watcher->columns, watcher->nr_columns) = must(strdup(name));
	thread->columns[figure] = column;
}

static bool read_description(struct watched_thread *thread)
{
	const struct trace_header *header = thread->ring.header;
	struct json_object *all = json_tokener_parse(header->description);
	struct json_object *events = typed_member(all, "events", json_type_array);
	uint64_t hz = number_member(typed_member(all, "node", json_type_object), "tsc_hz");
	bool whole = hz && length_of(events) >= header->nr_counts;

	thread->ns_per_tick = whole ? (double)NS_PER_SECOND / (double)hz : 0;
	for (unsigned int i = 0; whole && i < header->nr_counts; i++)
		choose_column(thread, 1 + i,
			      text_member(json_object_array_get_idx(events, i), "name") ?: "?");
	json_object_put(all);
	return whole;
}

/* A day's trace would take minutes to read. */
static void skip_backlog(struct watched_thread *thread)
{
	struct ring *ring = &thread->ring;

	ring->next = ring->head - MIN(ring->head, ring->alive ? BACKLOG : 0);
	ring->nr_written = ring->next;
	thread->walk.rootless = ring->next;
}

static void drop_thread(struct watcher *watcher, struct watched_thread *thread)
{
	uint32_t pid = thread->ring.header->pid, depth = thread->walk.depth;

	if (watcher->since != NOT_YET && !thread->ring.ended && !thread->ring.unfinished) {
		uint32_t name = depth ? thread->walk.open[depth - 1].name : 0;

		watcher->nr_killed++;
		if (name)
			watcher->killed_in = region_of(thread, name)->name;
	}
	if (!watcher->nr_pids || watcher->pids[watcher->nr_pids - 1] != pid) {
		watcher->pids =
			must(reallocarray(watcher->pids, watcher->nr_pids + 1, sizeof(pid)));
		watcher->pids[watcher->nr_pids++] = pid;
	}
	end_walk(&thread->walk);
	close_ring(&thread->ring);
	free(thread);
}

/* Nobody knows which of the counts so far such a disturbance has changed. */
static void drop_counts(struct watcher *watcher)
{
	watcher->dropped_counts = true;
	for (size_t i = 0; i < watcher->nr_regions; i++)
		for (size_t column = 1; column < watcher->regions[i]->nr_columns; column++)
			for (int period = 0; period < NR_PERIODS; period++)
				clear_histogram(&watcher->regions[i]->columns[column][period]);
}

static void walk_thread(struct watcher *watcher, struct watched_thread *thread)
{
	bool counts = watcher->since != NOT_YET;

	refresh_ring(&thread->ring);
	walk_ring(&thread->walk);
	thread->last_tsc = MAX(thread->last_tsc, thread->walk.last_tsc);
	watcher->started |= counts || thread->ring.alive;
	for (int flaw = 0; flaw < NR_FLAWS; flaw++) {
		for (int period = 0; counts && period < NR_PERIODS; period++)
			watcher->flaws[period][flaw] += thread->walk.flaws[flaw];
		thread->walk.flaws[flaw] = 0;
	}
	if (thread->ring.disturbed & NOTICED_LATE && !thread->harmed) {
		thread->harmed = true;
		if (counts)
			drop_counts(watcher);
	}
}

static bool has_file(const struct watcher *watcher, const char *name)
{
	AUTO_FREE char *path = format_text("%s/%s", watcher->finder.folder, name);

	return !faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW);
}

static bool is_copy(const struct watcher *watcher, const struct ring *ring)
{
	for (size_t i = 0; !ring->alive && i < watcher->nr_threads; i++)
		if (watcher->threads[i]->ring.identity == ring->identity)
			return true;
	return false;
}

static bool take_ring(void *data, const char *name)
{
	struct watcher *watcher = data;
	struct watched_thread *thread;
	const char *problem;

	/* The saved copy cannot lap us, and the program does not feel that it is read. */
	if (watcher->nr_threads == watcher->most_threads ||
	    (watcher->traced && !has_file(watcher, name)))
		return false;
	thread = must(calloc(1, sizeof(*thread)));
	thread->watcher = watcher;
	problem = open_ring(&thread->ring, watcher->finder.folder, name);
	if (!problem && !read_description(thread))
		problem = "has a damaged description";
	if (problem || is_copy(watcher, &thread->ring)) {
		if (problem && !watcher->nr_unread++)
			watcher->why_unread = format_text("%s %s", name, problem);
		close_ring(&thread->ring);
		free(thread);
		return true;
	}
	thread->walk = (struct walk){ .ring = &thread->ring,
				      .begun = begun,
				      .ended = ended,
				      .user = thread };
	if (watcher->since == NOT_YET)
		skip_backlog(thread);
	watcher->of_trace |= !thread->ring.header->capacity;
	/* There may be any number of finished ones. */
	if (!thread->ring.alive)
		walk_thread(watcher, thread);
	if (!thread->ring.alive) {
		drop_thread(watcher, thread);
		return true;
	}
	watcher->threads = must(reallocarray(watcher->threads, watcher->nr_threads + 1,
					     sizeof(struct watched_thread *)));
	watcher->threads[watcher->nr_threads++] = thread;
	return true;
}

static void move_away(const struct watcher *watcher)
{
	struct cpus pinned = { 0 };

	for (size_t i = 0; i < watcher->nr_threads; i++)
		add_pinned_cpus(&pinned, watcher->threads[i]->ring.header->tid);
	keep_off(&pinned);
}

static uint64_t read_threads(struct watcher *watcher, bool all)
{
	uint64_t sleep = longest_sleep(0);
	size_t before = watcher->nr_threads, kept = 0;

	find_rings(&watcher->finder, all);
	if (watcher->nr_threads > before)
		move_away(watcher);
	for (size_t i = 0; i < watcher->nr_threads; i++) {
		struct watched_thread *thread = watcher->threads[i];

		walk_thread(watcher, thread);
		if (thread->ring.alive) {
			sleep = MIN(sleep, longest_sleep(thread->ring.header->capacity));
			watcher->threads[kept++] = thread;
		} else {
			drop_thread(watcher, thread);
		}
	}
	watcher->nr_threads = kept;
	return sleep;
}

static void look_for_trace(struct watcher *watcher)
{
	AUTO_FREE char *path = format_text("%s/" LIVE_FOLDER, watcher->finder.folder);
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Another user's is closed to us, but its saved files may not be. */
	watcher->traced = fd < 0 ? errno == EACCES : !!flock(fd, LOCK_SH | LOCK_NB);
	watcher->of_trace |= watcher->traced;
	if (fd >= 0)
		close(fd);
}

/* A running program's files in /proc take its locks, so they are read only if no thread is left. */
static void forget_ended_processes(struct watcher *watcher)
{
	size_t kept = 0;

	for (size_t i = 0; i < watcher->nr_pids; i++) {
		pid_t pid = (pid_t)watcher->pids[i];
		AUTO_FREE char *state = NULL;

		if (pid <= 0 || (kill(pid, 0) && errno == ESRCH))
			continue;
		if (!watcher->nr_threads)
			state = node_field(PATH("/proc/%d/status", pid), "State");
		if (!state || !strchr(state, 'Z'))
			watcher->pids[kept++] = pid;
	}
	watcher->nr_pids = kept;
}

static bool is_over(const struct watcher *watcher)
{
	if (watcher->traced || watcher->nr_threads || watcher->finder.nr_waiting)
		return false;
	if (watcher->of_trace && !has_file(watcher, LIVE_FOLDER))
		return true;
	return (watcher->started || watcher->of_trace) && !watcher->nr_pids;
}

void begin_watching(struct watcher *watcher, const char *folder)
{
	watcher->finder = (struct finder){ .folder = folder, .take = take_ring, .data = watcher };
	watcher->most_threads = files_for_rings();
	watcher->since = NOT_YET;
	*APPEND(watcher->columns, watcher->nr_columns) = TIME_COLUMN;
	move_away(watcher);
	look_for_trace(watcher);
	/* The second round makes up for the time that the first has taken. */
	read_threads(watcher, true);
	read_threads(watcher, true);
	watcher->since = __builtin_ia32_rdtsc();
}

uint64_t poll_threads(struct watcher *watcher)
{
	bool is_time = is_time_to_move();

	watcher->polled = __builtin_ia32_rdtsc();
	if (is_time)
		move_away(watcher);
	if (is_time || !watcher->nr_threads) {
		look_for_trace(watcher);
		forget_ended_processes(watcher);
	}
	if (!is_over(watcher))
		return read_threads(watcher, false);
	/* A last thread may have come and gone. */
	read_threads(watcher, true);
	watcher->over = is_over(watcher);
	return watcher->over ? 0 : NS_PER_MS;
}

static double seconds_between(const struct watched_thread *thread, uint64_t from, uint64_t to)
{
	return (double)(to - MIN(from, to)) * thread->ns_per_tick / NS_PER_SECOND;
}

size_t find_open_regions(const struct watcher *watcher, double seconds, struct open_region **list)
{
	size_t nr = 0;

	for (size_t i = 0; i < 2 * watcher->nr_threads; i++) {
		const struct watched_thread *thread = watcher->threads[i % watcher->nr_threads];
		bool is_silent =
			seconds_between(thread, thread->last_tsc, watcher->polled) > seconds;
		bool is_first_round = i < watcher->nr_threads;
		uint64_t until = thread->last_tsc;

		if (!thread->walk.depth || is_silent != is_first_round)
			continue;
		if (is_silent && is_up_to_date(&thread->ring))
			until = watcher->polled;
		for (uint32_t depth = thread->walk.depth; depth--;) {
			const struct pass *pass = &thread->walk.open[depth];
			double open = seconds_between(thread, pass->tsc_start, until);

			if (pass->name && open > seconds)
				*APPEND(*list, nr) = (struct open_region){
					thread->ring.header, thread->ring.names[pass->name], open
				};
		}
	}
	return nr;
}

void begin_interval(struct watcher *watcher)
{
	memset(watcher->flaws[IN_INTERVAL], 0, sizeof(watcher->flaws[IN_INTERVAL]));
	for (size_t i = 0; i < watcher->nr_regions; i++) {
		struct watched_region *region = watcher->regions[i];

		region->count[IN_INTERVAL] = 0;
		for (size_t column = 0; column < region->nr_columns; column++)
			clear_histogram(&region->columns[column][IN_INTERVAL]);
	}
}
