// SPDX-License-Identifier: MIT
/* Searches every process's open files and mappings for the users of the PMU. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "holders.h"
#include "sysroot.h"
#include "util/text.h"
#include "userlib/util/input.h"

#define HOST_PIDS "pid:[4026531836]" /* the kernel's PROC_PID_INIT_INO */

static const char *const patterns[] = {
	[HOLDS_SET] = PMCPIN_DEVICE,
	[HOLDS_PERF] = "anon_inode:\\[perf_event]",
	[HOLDS_MSR] = "/dev/cpu/*/msr",
};

struct process {
	int pid;
	char folder[48];	/* in /proc: its own, or that of one of its threads */
	bool has[NR_RESOURCES]; /* it has been noted as a holder */
};

static void read_set(struct holder *holder, const char *folder)
{
	LINES(fdinfo, node_open(PATH("%s/fdinfo/%d", folder, holder->fd)));

	for (char *value, *end; (value = pmcpin_lines_next(&fdinfo));) {
		const char *key = strsep(&value, "\t");
		unsigned int i = holder->nr_counters;

		if (!value)
			continue;
		if (!strcmp(key, "pmcpin-state:")) {
			snprintf(holder->state, sizeof(holder->state), "%s", value);
		} else if (!strcmp(key, "pmcpin-owner:")) {
			holder->owner = (int)strtol(value, NULL, 10);
		} else if (!strcmp(key, "pmcpin-counter:") && i < PMCPIN_MAX_COUNTERS) {
			holder->ecx[i] = strtoul(value, &end, 16);
			holder->config[i] = strtoull(end, NULL, 16);
			holder->nr_counters++;
		}
	}
}

/* Note @process as a holder if @path is a resource. @fd is -1 for a mapping. */
static void match_path(struct holders *found, struct process *process, char *path, int fd)
{
	path[pmcpin_undeleted_length(path)] = '\0';
	for (enum resource i = 0; i < NR_RESOURCES; i++) {
		AUTO_FREE char *command = NULL;
		bool open_set = i == HOLDS_SET && fd >= 0;
		struct holder *holder;

		if ((process->has[i] && !open_set) || fnmatch(patterns[i], path, FNM_PATHNAME))
			continue;
		process->has[i] = true;
		command = node_line(PATH("/proc/%d/comm", process->pid));
		holder = APPEND(found->of[i], found->nr[i]);
		*holder = (struct holder){ .pid = process->pid, .fd = fd };
		snprintf(holder->command, sizeof(holder->command), "%s", command ?: "?");
		snprintf(holder->state, sizeof(holder->state), "%s", fd < 0 ? "mapped" : "unknown");
		if (open_set)
			read_set(holder, process->folder);
	}
}

/* Returns whether the folder shows any open file. */
static bool search_folder(struct holders *found, struct process *process)
{
	LINES(maps, node_open(PATH("%s/maps", process->folder)));
	int *fds = node_numbers(PATH("%s/fd", process->folder)), nr = 0;
	struct vma vma;

	/* Any other error means that the process or the file has gone meanwhile. */
	found->hidden |= !fds && (errno == EACCES || errno == EPERM);
	for (; fds && fds[nr] >= 0; nr++) {
		AUTO_FREE char *link = node_path(PATH("%s/fd/%d", process->folder, fds[nr]));
		char target[64] = "";

		if (readlink(link, target, sizeof(target) - 1) < 0)
			found->hidden |= errno == EACCES || errno == EPERM;
		else
			match_path(found, process, target, fds[nr]);
	}
	free(fds);
	/* A mapping keeps a set or a perf event alive after its file is closed. */
	while (pmcpin_next_vma(&maps, &vma))
		match_path(found, process, vma.path, -1);
	return nr;
}

static void search_process(struct holders *found, int pid)
{
	struct process process = { .pid = pid };
	int *tids;

	snprintf(process.folder, sizeof(process.folder), "/proc/%d", pid);
	if (search_folder(found, &process))
		return;

	/* Once the first thread has exited, only the others show the files. */
	tids = node_numbers(PATH("/proc/%d/task", pid));
	for (int *tid = tids; tid && *tid >= 0; tid++) {
		snprintf(process.folder, sizeof(process.folder), "/proc/%d/task/%d", pid, *tid);
		if (*tid != pid && search_folder(found, &process))
			break;
	}
	free(tids);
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
	struct holders found = { .hidden = !node_has("/proc/1") || in_pid_namespace() };
	int *pids = node_numbers("/proc");

	for (int *pid = pids; pid && *pid >= 0; pid++)
		search_process(&found, *pid);
	free(pids);
	return found;
}

void free_holders(struct holders *holders)
{
	for (enum resource i = 0; i < NR_RESOURCES; i++)
		free(holders->of[i]);
}

char *name_holders(const struct holders *holders, enum resource resource)
{
	unsigned int nr = 0;
	char *names = NULL;
	int last = 0;

	for (size_t i = 0; i < holders->nr[resource]; i++) {
		const struct holder *holder = &holders->of[resource][i];

		if (holder->pid == last || !strcmp(holder->state, "empty") ||
		    !strcmp(holder->state, "destroyed"))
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

void complain_with_hint(const struct pmcpin_error *why, const char *hint)
{
	bool perf = why->reason == PMCPIN_REASON_PMU_BUSY;
	AUTO_FREE char *names = NULL;
	AUTO_FREE char *shown = NULL;

	if (perf || why->reason == PMCPIN_REASON_THREAD_SETS ||
	    why->reason == PMCPIN_REASON_CPU_SETS || why->reason == PMCPIN_REASON_CPU_BUSY) {
		struct holders holders = find_holders();

		names = name_holders(&holders, perf ? HOLDS_PERF : HOLDS_SET);
		free_holders(&holders);
	}
	shown = printable(names ?: "");
	if (names)
		complain("%s are held by %s; %s%s", perf ? "perf events" : "sets", shown, why->text,
			 hint);
	else
		complain("%s%s", why->text, hint);
}

const char *how_to_see_all(void)
{
	if (in_pid_namespace())
		return "run this as root outside the container to see them all";
	return geteuid() ? "run this as root to see them all" :
			   "run this with CAP_SYS_PTRACE and outside any sandbox to see them all";
}
