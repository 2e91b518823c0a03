// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "holders.h"
#include "node.h"
#include "util/text.h"
#include "util/words.h"
#include "userlib/util/input.h"

#define HOST_PIDS "pid:[4026531836]" /* the kernel's PROC_PID_INIT_INO */

static const char *const patterns[] = {
	[HOLDS_PMCPIN] = PMCPIN_DEVICE,
	[HOLDS_PERF] = "anon_inode:\\[perf_event]",
	[HOLDS_MSR] = "/dev/cpu/*/msr",
};

/**
 * struct search - where the walk through /proc stands
 * @found: so far
 * @pid: the process
 * @folder: its folder, or that of one of its threads
 * @nr_files: the open files seen in the process
 * @kinds: a bit for each &enum holding that it has shown
 */
struct search {
	struct holders found;
	int pid;
	char folder[48];
	unsigned int nr_files;
	unsigned int kinds;
};

static void read_set(struct holder *holder, const char *folder)
{
	FILE *file = node_open(PATH("%s/fdinfo/%d", folder, holder->fd));
	char line[128], *end;

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		char *value = line;
		const char *key = strsep(&value, "\t");
		unsigned int i = holder->nr_counters;

		if (!value)
			continue;
		if (!strcmp(key, "pmcpin-state:")) {
			snprintf(holder->state, sizeof(holder->state), "%s", strsep(&value, "\n"));
		} else if (!strcmp(key, "pmcpin-owner:")) {
			holder->owner = (int)strtol(value, NULL, 10);
		} else if (!strcmp(key, "pmcpin-counter:") && i < PMCPIN_MAX_COUNTERS) {
			holder->ecx[i] = strtoul(value, &end, 16);
			holder->config[i] = strtoull(end, NULL, 16);
			holder->nr_counters++;
		}
	}
	fclose(file);
}

static void add(struct search *search, enum holding holding, int fd)
{
	AUTO_FREE char *command = node_line(PATH("/proc/%d/comm", search->pid));
	struct holders *found = &search->found;
	struct holder *holder;

	found->all = must(reallocarray(found->all, found->nr + 1, sizeof(*holder)));
	holder = &found->all[found->nr++];
	*holder = (struct holder){ .holding = holding, .pid = search->pid, .fd = fd };
	snprintf(holder->command, sizeof(holder->command), "%s", command ?: "?");
	if (holding == HOLDS_PMCPIN && fd >= 0)
		read_set(holder, search->folder);
	search->kinds |= 1U << holding;
}

static void consider(struct search *search, char *path, int fd)
{
	path[pmcpin_undeleted_length(path)] = '\0';
	for (enum holding holding = HOLDS_PMCPIN; holding <= HOLDS_MSR; holding++) {
		bool is_new =
			!(search->kinds >> holding & 1) || (holding == HOLDS_PMCPIN && fd >= 0);

		if (is_new && !fnmatch(patterns[holding], path, FNM_PATHNAME))
			add(search, holding, fd);
	}
}

/* Any other error means that the process or the file has gone meanwhile. */
static void note_error(struct search *search, int err)
{
	if (err == EACCES || err == EPERM)
		search->found.hidden = true;
}

static void visit_file(int fd, void *data)
{
	struct search *search = data;
	AUTO_FREE char *link = node_path(PATH("%s/fd/%d", search->folder, fd));
	char target[64] = "";

	search->nr_files++;
	if (readlink(link, target, sizeof(target) - 1) < 0)
		note_error(search, errno);
	else
		consider(search, target, fd);
}

/* A mapping keeps a set or a perf event alive after its file is closed. */
static void visit_mappings(struct search *search)
{
	LINES(maps, node_open(PATH("%s/maps", search->folder)));
	struct vma vma;

	while (pmcpin_next_vma(&maps, &vma))
		consider(search, vma.path, -1);
}

static void visit_folder(struct search *search)
{
	note_error(search, -node_each_number(PATH("%s/fd", search->folder), visit_file, search));
	visit_mappings(search);
}

static void visit_thread(int tid, void *data)
{
	struct search *search = data;

	if (search->nr_files || tid == search->pid)
		return;
	snprintf(search->folder, sizeof(search->folder), "/proc/%d/task/%d", search->pid, tid);
	visit_folder(search);
}

static void visit_process(int pid, void *data)
{
	struct search *search = data;

	search->pid = pid;
	search->nr_files = 0;
	search->kinds = 0;
	snprintf(search->folder, sizeof(search->folder), "/proc/%d", pid);
	visit_folder(search);

	/* Once the first thread has exited, only the others show the files. */
	if (!search->nr_files)
		node_each_number(PATH("/proc/%d/task", pid), visit_thread, search);
}

static bool in_pid_namespace(void)
{
	AUTO_FREE char *link = node_path("/proc/self/ns/pid");
	char target[32] = "";

	return readlink(link, target, sizeof(target) - 1) > 0 && strcmp(target, HOST_PIDS) != 0;
}

struct holders find_holders(void)
{
	/* With the mount option hidepid, other users' processes are not even listed. */
	struct search search = { .found.hidden = !node_has("/proc/1") || in_pid_namespace() };

	node_each_number("/proc", visit_process, &search);
	return search.found;
}

char *name_holders(const struct holders *holders, enum holding holding)
{
	unsigned int nr = 0;
	char *names = NULL;
	int last = 0;

	for (size_t i = 0; i < holders->nr; i++) {
		const struct holder *holder = &holders->all[i];

		if (holder->holding != holding || holder->pid == last ||
		    !strcmp(holder->state, "empty") || !strcmp(holder->state, "destroyed"))
			continue;
		last = holder->pid;
		if (nr++ < MAX_NAMED)
			append(&names, ", ", "%s (%d)", holder->command, holder->pid);
	}
	if (nr > MAX_NAMED)
		append(&names, " ", "and %u more", nr - MAX_NAMED);
	if (nr && holders->hidden)
		append(&names, ", ", "and perhaps by processes that you may not see");
	return names;
}

void complain_of_refusal(const struct pmcpin_error *why)
{
	bool perf = why->reason == PMCPIN_REASON_PMU_BUSY;
	int cause = (int)strcspn(why->text, ";");
	AUTO_FREE char *names = NULL;
	AUTO_FREE char *shown = NULL;

	if (perf || why->reason == PMCPIN_REASON_THREAD_SETS ||
	    why->reason == PMCPIN_REASON_CPU_SETS || why->reason == PMCPIN_REASON_CPU_BUSY) {
		struct holders holders = find_holders();

		names = name_holders(&holders, perf ? HOLDS_PERF : HOLDS_PMCPIN);
		free(holders.all);
	}
	if (!names) {
		complain("%s", why->text);
		return;
	}
	shown = printable(names);
	complain("%.*s: %s are held by %s%s", cause, why->text, perf ? "perf events" : "sets",
		 shown, why->text + cause);
}

const char *how_to_see_all(void)
{
	if (in_pid_namespace())
		return "run this as root outside the container to see them all";
	return geteuid() ? "run this as root to see them all" :
			   "run this with CAP_SYS_PTRACE and outside any sandbox to see them all";
}
