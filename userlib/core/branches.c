// SPDX-License-Identifier: MIT
/* Starting to record last branches (LBR), and their filters and entries as text. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "branches.h"
#include "set.h"

_Static_assert(offsetof(struct pmcpin_set, fd) == 0, "see pmcpin_branches_request()");

static const struct filter {
	const char *name;
	uint32_t flag;
	const char *what;
} filters[] = {
	{ "any", PMCPIN_BRANCHES_ANY, "all branches" },
	{ "cond", PMCPIN_BRANCHES_CONDITIONAL, "conditional branches alone" },
	{ "call", PMCPIN_BRANCHES_CALLS, "calls alone" },
	{ "return", PMCPIN_BRANCHES_RETURNS, "returns alone" },
	{ "indirect", PMCPIN_BRANCHES_INDIRECT, "indirect branches alone" },
	{ "stack", PMCPIN_BRANCHES_CALL_STACK, "the call stack" },
	{ "u", PMCPIN_BRANCHES_USER, "user mode alone" },
	{ "k", PMCPIN_BRANCHES_KERNEL, "kernel mode" },
	{ "no-history", PMCPIN_BRANCHES_NO_HISTORY, "without history" },
	{ NULL, 0, "that" },
};

static const struct filter *filter_for(uint32_t flag)
{
	const struct filter *filter = filters;

	while (filter->name && filter->flag != flag)
		filter++;
	return filter;
}

const char *pmcpin_branches_name(uint32_t flag)
{
	return filter_for(flag)->name;
}

static int refuse_filter(uint32_t filter, struct pmcpin_error *why)
{
	const uint32_t fitting =
		PMCPIN_BRANCHES_CALL_STACK | PMCPIN_BRANCHES_USER | PMCPIN_BRANCHES_NO_HISTORY;
	const char *other = NULL;
	uint32_t unknown = filter;

	for (const struct filter *each = filters; each->name; each++) {
		unknown &= ~each->flag;
		if (!other && filter & each->flag & ~fitting)
			other = each->name;
	}
	if (!unknown && other && filter & PMCPIN_BRANCHES_CALL_STACK)
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1,
				   "the branch filter stack does not go with %s; %s", other,
				   "leave out stack, or give it only with u and no-history");
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1,
			   "the branch filter %#x has a flag that the module does not know; %s",
			   filter, "choose from the filters that pmcpin info lists");
}

static const char unsupported[] =
	"this CPU cannot record %s; choose from the filters that pmcpin info lists";
static const char no_privilege[] =
	"recording the kernel's branches needs CAP_PERFMON; run as root, or record user mode only";
static const char locked_down[] =
	"kernel lockdown forbids recording the kernel's branches; record user mode only";
static const char on_valgrind[] =
	"under Valgrind the CPU takes Valgrind's branches, not the program's; run without it";

int pmcpin_branches_record(struct pmcpin_set *set, uint32_t filter, struct pmcpin_error *why)
{
	struct pmcpin_request request = { .size = sizeof(request), .flags = filter, .index = -1 };
	int err, reason;

	if (is_fallback(set))
		return pmcpin_fail_backend(set, "recording branches", why);
	if (filter && pmcpin_on_valgrind())
		return pmcpin_fail(why, EOPNOTSUPP, PMCPIN_REASON_NO_LBR, -1, on_valgrind);
	err = pmcpin_ioctl(set->fd, PMCPIN_IOC_BRANCHES, &request);
	reason = (int)request.reason;

	switch (reason) {
	case PMCPIN_REASON_MALFORMED:
		return refuse_filter(filter, why);
	case PMCPIN_REASON_BRANCH_FILTER:
		return pmcpin_fail(why, -err, reason, request.index, unsupported,
				   filter_for(1U << request.index)->what);
	case PMCPIN_REASON_PRIVILEGE:
		return pmcpin_fail(why, -err, reason, -1, no_privilege);
	case PMCPIN_REASON_LOCKDOWN:
		return pmcpin_fail(why, -err, reason, -1, locked_down);
	default:
		return err ? pmcpin_refused(set->fd, err, &request, NULL, why) : 0;
	}
}

static int refuse_name(const char *name, size_t length, struct pmcpin_error *why)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_SYNTAX, -1,
			   "'%.*s' is not a branch filter; use %s, or add no-history",
			   shown(length), name,
			   "any, cond, call, return, indirect, stack, u and k");
}

int pmcpin_branches_parse(const char *names, uint32_t *filter, struct pmcpin_error *why)
{
	uint32_t flags = 0;

	names = names ?: "";
	do {
		const struct filter *each = filters;
		size_t length;

		names += strspn(names, " \t");
		length = strcspn(names, ",");
		while (length && strchr(" \t", names[length - 1]))
			length--;
		while (each->name && (strlen(each->name) != length ||
				      strncasecmp(each->name, names, length) != 0))
			each++;
		if (!each->name)
			return refuse_name(names, length, why);
		flags |= each->flag;
		names += strcspn(names, ",");
	} while (*names++);

	/* As in perf, a mode alone means all of its branches. */
	if (!(flags &
	      ~(PMCPIN_BRANCHES_USER | PMCPIN_BRANCHES_KERNEL | PMCPIN_BRANCHES_NO_HISTORY)))
		flags |= PMCPIN_BRANCHES_ANY;
	*filter = flags;
	return 0;
}

int pmcpin_branches_format(char *text, size_t size, const struct pmcpin_branch *entries, size_t n)
{
	size_t length = 0;

	if (size)
		text[0] = '\0';
	for (size_t i = 0; i < n && length < size; i++)
		length += snprintf(text + length, size - length, " 0x%llx/0x%llx/%c/-/-/%u/ ",
				   entries[i].from, entries[i].to,
				   pmcpin_prediction_of(&entries[i]), entries[i].cycles);
	return length < size ? (int)length : -ENOSPC;
}
