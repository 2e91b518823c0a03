// SPDX-License-Identifier: MIT
/* What an open set tells, and the requests that start, stop, reset and total it. */
#include <errno.h>

#include "set.h"

#define STRING(tokens)	 #tokens
#define EXPANDED(tokens) STRING(tokens)

static const struct pmcpin_page no_page;
struct pmcpin_set pmcpin_no_set = { .page = &no_page };

__thread struct pmcpin_set *pmcpin_owned __attribute__((tls_model("initial-exec"))) =
	&pmcpin_no_set;

__thread struct pmcpin_thread pmcpin_thread __attribute__((tls_model("initial-exec")));

uint64_t pmcpin_next_serial(void)
{
	static _Atomic uint64_t last;

	return ++last;
}

unsigned int pmcpin_count(const struct pmcpin_set *set)
{
	return set->group->nr;
}

uint32_t pmcpin_ecx(const struct pmcpin_set *set, unsigned int index)
{
	return index < set->group->nr ? set->ecx[index] : PMCPIN_NO_ECX;
}

const uint32_t *pmcpin_ecx_array(const struct pmcpin_set *set)
{
	return set->ecx;
}

uint64_t pmcpin_delta(const struct pmcpin_set *set, unsigned int index, uint64_t before,
		      uint64_t after)
{
	if (is_fallback(set) || index >= set->group->nr || !subtracts(set, index))
		return UINT64_MAX;
	return (after - before) & set->masks[index];
}

const char *pmcpin_name(const struct pmcpin_set *set, unsigned int index)
{
	return index < set->group->nr ? pmcpin_group_name(set->group, index) : NULL;
}

const volatile struct pmcpin_page *pmcpin_page(const struct pmcpin_set *set)
{
	return set->page;
}

int pmcpin_fd(const struct pmcpin_set *set)
{
	return set->fd;
}

int pmcpin_can_rdpmc(void)
{
	struct pmcpin_info info;
	int saved = errno, granted;

	if (has_owner(pmcpin_owned->page))
		return !(pmcpin_owned->flags & PMCPIN_NO_RDPMC);
	if (pmcpin_thread.fallbacks)
		return 0;
	/* An inheritor, or a program executed in a set. Under Valgrind, only owners can read. */
	granted = !pmcpin_on_valgrind() && !pmcpin_info(&info, sizeof(info), NULL) && info.granted;
	errno = saved;
	return granted;
}

const char *pmcpin_version(void)
{
	return EXPANDED(PMCPIN_VERSION);
}

static int request(const struct pmcpin_set *set, unsigned long command, void *argument)
{
	return is_fallback(set) ? set->serve(set, command, argument) :
				  pmcpin_ioctl(set->fd, command, argument);
}

int pmcpin_start(struct pmcpin_set *set)
{
	return request(set, PMCPIN_IOC_START, NULL);
}

int pmcpin_stop(struct pmcpin_set *set)
{
	return request(set, PMCPIN_IOC_STOP, NULL);
}

int pmcpin_reset(struct pmcpin_set *set)
{
	if (set == pmcpin_owned || owns_fallback(set))
		prepare_recorders(set, STEP_RESET);
	return request(set, PMCPIN_IOC_RESET, NULL);
}

int pmcpin_query_totals(const struct pmcpin_set *set, uint32_t flags, struct pmcpin_totals *totals)
{
	/* The request audits the set, which only recorders need. PR_SET_TSC may forbid rdtsc. */
	uint64_t tsc = set->tell_recorders ? __builtin_ia32_rdtsc() : 0;
	int err;

	/* All of it, since memcheck learns only of the header from the request's number. */
	*totals = (struct pmcpin_totals){
		.request = { .size = sizeof(*totals), .flags = flags, .index = -1 },
	};
	err = request(set, PMCPIN_IOC_TOTALS, totals);
	if (!err && tsc && !(totals->disturbed & NOTICED_LATE))
		__atomic_store_n(&((struct pmcpin_set *)set)->undisturbed, tsc, __ATOMIC_RELAXED);
	return err;
}

static const char no_counts[] = "the back end none has no counts; see pmcpin_backend_reason()";
static const char not_here[] =
	"perf counts only in the process that attached; ask there, after it has";
static const char needs_module[] =
	"%s needs the module, and the back end is %s; see pmcpin_backend_reason()";

int pmcpin_fail_totals(const struct pmcpin_set *set, int err, const struct pmcpin_totals *totals,
		       struct pmcpin_error *why)
{
	if (!is_fallback(set))
		return pmcpin_refused(set->fd, err, &totals->request, NULL, why);
	return pmcpin_fail(why, -err, PMCPIN_REASON_BACKEND, -1, "%s",
			   set->backend == BACKEND_NONE ? no_counts : not_here);
}

int pmcpin_fail_backend(const struct pmcpin_set *set, const char *what, struct pmcpin_error *why)
{
	return pmcpin_fail(why, EOPNOTSUPP, PMCPIN_REASON_BACKEND, -1, needs_module, what,
			   set->backend == BACKEND_PERF ? "perf" : "none");
}
