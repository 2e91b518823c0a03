// SPDX-License-Identifier: MIT
/*
 * Reads /proc/TID/maps whenever a thread may have mapped code, while that thread waits.
 * A seccomp filter would spare the other system calls their stops, but it cannot be taken
 * off, and mmap() would fail in whatever outlives us.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "node/sysroot.h"
#include "util/cli.h"
#include "userlib/util/input.h"
#include "follow.h"

#define OPTIONS                                                                                  \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
	 PTRACE_O_TRACECLONE)

#define SYSCALL_STOP	(SIGTRAP | 0x80)
#define CODE_SEGMENT_32 0x23

/* What Linux leaves in RAX at the entry to a system call. */
#define NO_RESULT_YET (-38)

enum {
	SYS32_BRK = 45,
	SYS32_OLD_MMAP = 90,
	SYS32_IPC = 117,
	SYS32_MPROTECT = 125,
	SYS32_MREMAP = 163,
	SYS32_MMAP2 = 192,
	SYS32_PKEY_MPROTECT = 380,
	SYS32_SHMAT = 397,
};

/* Where there may be new code. */
struct range {
	uint64_t start, end;
};

static const struct range everywhere = { 0, UINT64_MAX };

int start_tracing(pid_t child)
{
	char self[16] = "";

	/* That of another PID namespace would describe other processes. */
	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid())
		return -ENOENT;
	return ptrace(PTRACE_SEIZE, child, NULL, (long)OPTIONS) ? -errno : 0;
}

static void read_maps(struct space *space, pid_t tid, struct range range)
{
	LINES(maps, node_open(PATH("/proc/%d/maps", tid)));
	uint64_t now = monotonic_ns();
	char program[PATH_MAX] = "";
	struct vma vma;

	if (!maps.file) {
		if (range.end)
			space->nr_code = 0;
		return;
	}
	if (space->awaits_program &&
	    readlink(PATH("/proc/%d/exe", tid), program, sizeof(program) - 1) < 0)
		space->awaits_program = false;
	while (pmcpin_next_vma(&maps, &vma)) {
		bool code = vma.executable && vma.start < range.end && vma.end > range.start;
		bool of_program = space->awaits_program && code && !strcmp(vma.path, program);
		struct mapped mapped = { .start = vma.start,
					 .end = vma.end,
					 .offset = vma.offset,
					 .inode = vma.inode,
					 .time = now,
					 .executable = code,
					 .path = vma.path };

		space->awaits_program &= !of_program;
		note_mapping(space, &mapped, of_program);
	}
	space->awaits_program = false;
}

/* Makes it, if the process is new. NULL if the thread has been killed. */
static struct space *space_of_thread(struct spaces *spaces, pid_t tid)
{
	AUTO_FREE char *group = node_field(PATH("/proc/%d/status", tid), "Tgid");
	uint32_t pid = group ? strtoul(group, NULL, 10) : 0;
	struct space *space = live_space(spaces, pid);

	if (pid && !space) {
		space = new_space(spaces, pid, ANY_EXECS, NULL, monotonic_ns());
		space->awaits_program = true;
		read_maps(space, tid, everywhere);
	}
	return space;
}

static bool changes_maps_32(const struct user_regs_struct *regs, struct range *range)
{
	*range = everywhere;
	switch (regs->orig_rax) {
	case SYS32_MMAP2:
	case SYS32_MPROTECT:
	case SYS32_PKEY_MPROTECT:
		return regs->rdx & PROT_EXEC;
	case SYS32_BRK:
	case SYS32_OLD_MMAP:
	case SYS32_IPC:
	case SYS32_MREMAP:
	case SYS32_SHMAT:
		return true;
	default:
		return false;
	}
}

/* Whether the call matters. Once it has returned, @range is right too. */
static bool changes_maps(const struct user_regs_struct *regs, struct range *range)
{
	if (regs->cs == CODE_SEGMENT_32)
		return changes_maps_32(regs, range);
	switch (regs->orig_rax) {
	case SYS_mmap:
		*range = (struct range){ regs->rax, regs->rax + regs->rsi };
		return regs->rdx & PROT_EXEC;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		*range = (struct range){ regs->rdi, regs->rdi + regs->rsi };
		return regs->rdx & PROT_EXEC;
	case SYS_mremap:
	case SYS_shmat:
		*range = (struct range){ regs->rax, regs->rax + 1 };
		return true;
	case SYS_brk:
		*range = (struct range){};
		return true;
	default:
		return false;
	}
}

/* With a batch that ends before the call and one after it, only what is between is in doubt. */
static void at_system_call(const struct tracer *tracer, pid_t tid)
{
	struct user_regs_struct regs;
	struct space *space;
	struct range range;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &regs) || !changes_maps(&regs, &range))
		return;
	space = (int64_t)regs.rax == NO_RESULT_YET ? NULL : space_of_thread(tracer->spaces, tid);
	if (space)
		read_maps(space, tid, range);
	if (range.end)
		tracer->collect(tracer->data);
}

static void end_process(const struct tracer *tracer, pid_t pid)
{
	struct space *space = live_space(tracer->spaces, pid);

	if (!space)
		return;
	space->ended = monotonic_ns();
	tracer->collect(tracer->data);
}

void handle_tracee(const struct tracer *tracer, pid_t tid, int status)
{
	long signal = WSTOPSIG(status);
	int event = status >> 16;

	/* A process's first thread is reported last, and one that execs becomes the first. */
	if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXEC)
		end_process(tracer, tid);
	if (!WIFSTOPPED(status))
		return;

	if (signal == SYSCALL_STOP)
		at_system_call(tracer, tid);
	else if (event == PTRACE_EVENT_EXEC || event == PTRACE_EVENT_STOP)
		space_of_thread(tracer->spaces, tid);

	/* Job control has stopped it, and it stays so until SIGCONT. */
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
		ptrace(PTRACE_LISTEN, tid, NULL, NULL);
	else
		ptrace(PTRACE_SYSCALL, tid, NULL, event || signal == SYSCALL_STOP ? 0 : signal);
}
