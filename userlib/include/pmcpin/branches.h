/* SPDX-License-Identifier: MIT */
/*
 * The last branches (LBR) that a set's owner took. The module needs lbr=1.
 *
 *	if (pmcpin_branches_record(set, PMCPIN_BRANCHES_ANY, &why) < 0)
 *		errx(1, "%s", why.text);
 *	work();
 *	if (was_slow && pmcpin_branches_snapshot(set, &branches) == 0)
 *		keep(&branches);
 */
#ifndef PMCPIN_BRANCHES_H
#define PMCPIN_BRANCHES_H

#include <linux/pmcpin/branches.h>
#include <pmcpin/rdpmc.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmcpin_error;
struct pmcpin_set;

/**
 * pmcpin_branches_record() - begin to record the caller's branches, or end it
 * @set: a set that the caller owns
 * @filter: PMCPIN_BRANCHES_*, or 0 to end; one with no type of branch implies PMCPIN_BRANCHES_ANY
 * @why: the error
 *
 * What was recorded before is forgotten. %PMCPIN_BRANCHES_NO_HISTORY makes switches cheap:
 * a snapshot then reaches back only to the last one.
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_branches_record(struct pmcpin_set *set, uint32_t filter, struct pmcpin_error *why);

/**
 * pmcpin_branches_parse() - read a filter from its names
 * @names: any, cond, call, return, indirect, stack, u, k and no-history, with commas between
 * @filter: receives PMCPIN_BRANCHES_*
 * @why: the error
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_branches_parse(const char *names, uint32_t *filter, struct pmcpin_error *why);

/* Return the name that pmcpin_branches_parse() has for one of PMCPIN_BRANCHES_*, or NULL. */
const char *pmcpin_branches_name(uint32_t flag);

/* Enough for pmcpin_branches_format() of a whole snapshot. */
#define PMCPIN_BRSTACK_SIZE (PMCPIN_MAX_BRANCHES * 64)

/**
 * pmcpin_branches_format() - write branches as "perf script -F brstack" does
 * @text: receives " FROM/TO/M|P|-/-/-/CYCLES/ " for each, as in perf 6.1, and a null
 * @size: the bytes in @text; %PMCPIN_BRSTACK_SIZE is enough for a snapshot
 * @entries: the branches; that form has no mark for a gap
 * @n: how many
 *
 * Return: the length of the text, or -ENOSPC.
 */
int pmcpin_branches_format(char *text, size_t size, const struct pmcpin_branch *entries, size_t n);

/* Private. A call of ioctl() would itself be recorded. A set begins with its file descriptor. */
PMCPIN_PRIVATE int pmcpin_branches_request(const struct pmcpin_set *set, unsigned int command,
					   void *argument)
{
	typedef int __attribute__((__may_alias__)) fd_t;
	long result;

#ifdef __x86_64__
	__asm__ __volatile__("syscall"
			     : "=a"(result)
			     : "0"(16L), "D"(*(const fd_t *)set), "S"(command), "d"(argument)
			     : "rcx", "r11", "memory");
#else
	__asm__ __volatile__("int {$0x80|0x80}"
			     : "=a"(result)
			     : "0"(54L), "b"(*(const fd_t *)set), "c"(command), "d"(argument)
			     : "memory");
#endif
	return (int)result;
}

/* Private. */
PMCPIN_PRIVATE int pmcpin_branches_fetch(const struct pmcpin_set *set,
					 struct pmcpin_branches *branches, uint32_t flags)
{
	/* Called as a symbol, this cannot tell whether the caller's structure has any more. */
	branches->request.size =
		offsetof(struct pmcpin_branches, entries) + sizeof(branches->entries);
	branches->request.flags = flags;
	return pmcpin_branches_request(set, PMCPIN_IOC_SNAPSHOT, branches);
}

/**
 * pmcpin_branches_snapshot() - fetch the last branches, by a system call that adds none
 * @set: a set that records the caller's branches
 * @branches: receives them
 *
 * This, pmcpin_branches_freeze() and pmcpin_branches_resume() are async-signal-safe.
 * Called as symbols, they add that call.
 *
 * Return: 0; -EPERM for any thread but the owner; -EINVAL if the set does not record;
 * -EACCES or -EPERM if it records the kernel, which the caller may no longer see.
 */
PMCPIN_INLINE int pmcpin_branches_snapshot(const struct pmcpin_set *set,
					   struct pmcpin_branches *branches)
{
	return pmcpin_branches_fetch(set, branches, 0);
}

/**
 * pmcpin_branches_snapshot_newest() - fetch only the newest branches, which costs less
 * @set: a set that records the caller's branches
 * @branches: receives the first @n entries of what pmcpin_branches_snapshot() would give
 * @n: the most that are wanted
 *
 * Later snapshots lose nothing by it. It adds no branch, and is async-signal-safe.
 *
 * Return: as pmcpin_branches_snapshot().
 */
PMCPIN_INLINE int pmcpin_branches_snapshot_newest(const struct pmcpin_set *set,
						  struct pmcpin_branches *branches, unsigned int n)
{
	unsigned int most = PMCPIN_MAX_BRANCHES;

	/* A compiler may make a branch of any way to write this in C, the macro's included. */
	__asm__("cmp {%1, %0|%0, %1}; cmova {%1, %0|%0, %1}" : "+r"(n) : "r"(most) : "cc");
	return pmcpin_branches_fetch(set, branches, (n + 1) * PMCPIN_SNAPSHOT_NEWEST(0));
}

/**
 * pmcpin_branches_freeze() - keep the branches as they are, for a later snapshot
 * @set: a set that records the caller's branches
 *
 * Return: 0; -EPERM for any thread but the owner; -EINVAL if the set does not record.
 */
PMCPIN_INLINE int pmcpin_branches_freeze(struct pmcpin_set *set)
{
	return pmcpin_branches_request(set, PMCPIN_IOC_FREEZE, NULL);
}

/**
 * pmcpin_branches_resume() - go on recording after a freeze, with a gap
 * @set: a set that records the caller's branches
 *
 * Return: as pmcpin_branches_freeze().
 */
PMCPIN_INLINE int pmcpin_branches_resume(struct pmcpin_set *set)
{
	return pmcpin_branches_request(set, PMCPIN_IOC_RESUME, NULL);
}

#ifdef __cplusplus
}
#endif

#endif /* PMCPIN_BRANCHES_H */
