/* SPDX-License-Identifier: MIT */
/*
 * Pin events to performance counters, and read them with bare rdpmc.
 *
 *	struct pmcpin_set *set;
 *	struct pmcpin_error why;
 *
 *	if (pmcpin_open(&set, "instructions@pmc0,branches@pmc1", 0, &why) < 0)
 *		errx(1, "%s", why.text);
 *	before = pmcpin_rdpmc(PMCPIN_PMC(0));
 *	work();
 *	count = pmcpin_delta(set, 0, before, pmcpin_rdpmc(PMCPIN_PMC(0)));
 *	pmcpin_close(set);
 *
 * A set belongs to the thread that attached to it, its owner. A function that
 * fails returns a negative errno, changes nothing, and fills in @why unless
 * that is NULL. None may be called in the child of a vfork().
 */
#ifndef PMCPIN_H
#define PMCPIN_H

/* The library hides every symbol that its public headers do not declare. */
#pragma GCC visibility push(default)

#include <linux/pmcpin.h>
#include <pmcpin/branches.h>
#include <pmcpin/events.h>
#include <pmcpin/pebs.h>
#include <pmcpin/rdpmc.h>
#include <pmcpin/topdown.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
/* Some functions share their name with a structure, as stat() does. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#endif

#define PMCPIN_NO_ECX	0xffffffffU
#define PMCPIN_NO_TALLY 0xffffffffU /* in a sample or a bench's result: only the module knows */
#define PMCPIN_MAX_CPUS 8192	    /* more than the number of any CPU */

/* A flag: PMCPIN_INHERIT with room for n inheritors at once, in place of the default. */
#define PMCPIN_INHERIT_UP_TO(n)	  (PMCPIN_INHERIT | (uint64_t)(n) << 32)
#define PMCPIN_DEFAULT_INHERITORS 1024

/* A flag: where the module cannot count the events, count them with perf, or else not at all. */
#define PMCPIN_OPTIONAL (1U << 31)

/* Beside the module's PMCPIN_DISTURBED_*: perf did not have the events on the PMU all the time. */
#define PMCPIN_DISTURBED_OFF_PMU (1U << 16)

/* Likewise: perf may have lost an inheritor's last counts at its exec. */
#define PMCPIN_DISTURBED_EXEC (1U << 17)

/**
 * enum pmcpin_library_reason - the causes that the library adds to &enum pmcpin_reason
 * @PMCPIN_REASON_SYSTEM: an allocation or a system call failed (its errno)
 * @PMCPIN_REASON_NO_PMU: the CPU, or the hypervisor, offers no counters (ENODEV)
 * @PMCPIN_REASON_NO_MODULE: the module is not loaded (ENOENT)
 * @PMCPIN_REASON_NO_PERMISSION: the caller may not open the device (EACCES)
 * @PMCPIN_REASON_WATCHDOG: the NMI watchdog has a counter (EBUSY)
 * @PMCPIN_REASON_SYNTAX: a list of events is malformed (EINVAL)
 * @PMCPIN_REASON_LIST_TOO_LONG: a string, a file or a list is over its limit (E2BIG)
 * @PMCPIN_REASON_UNKNOWN_EVENT: no event has this name (EINVAL)
 * @PMCPIN_REASON_NO_EVENT: this CPU has no encoding for the name (EOPNOTSUPP)
 * @PMCPIN_REASON_WRONG_COUNTER: the event is pinned where it cannot count (EINVAL)
 * @PMCPIN_REASON_NO_ROOM: the events do not fit on the counters at once (ENOSPC)
 * @PMCPIN_REASON_SHORT_ARRAY: the caller's array is too short (ENOSPC)
 * @PMCPIN_REASON_DISTURBED: the counts are wrong or incomplete; see PMCPIN_DISTURBED_* (EIO)
 * @PMCPIN_REASON_LOST: some threads were not counted (EOVERFLOW)
 * @PMCPIN_REASON_UNKNOWN_MODEL: no CPU model has this name (EINVAL)
 * @PMCPIN_REASON_OTHER_CPU: the list was made for another CPU than this one (EINVAL)
 * @PMCPIN_REASON_NO_LIBPFM: the name needs libpfm4, which is not installed (ELIBACC)
 * @PMCPIN_REASON_AUX_CONFLICT: events need one auxiliary register to differ (ENOSPC)
 * @PMCPIN_REASON_FILE: a file of events cannot be read, or samples cannot be saved (its errno)
 * @PMCPIN_REASON_CPU_LIST: a list of CPUs is malformed (EINVAL)
 * @PMCPIN_REASON_REGION: two topdown samples say nothing of the region between them (ERANGE)
 * @PMCPIN_REASON_STALE: the set was reset, changed or replaced under a meter (ESTALE)
 * @PMCPIN_REASON_SAMPLES: a recorder has samples without counts, or ends without a begin (EIO)
 * @PMCPIN_REASON_SOFTWARE: the event is one that the kernel counts, with no counter (EOPNOTSUPP)
 * @PMCPIN_REASON_BACKEND: the set's back end cannot do it, or no back end has that name
 *	(ENODATA for counts, else EOPNOTSUPP or EINVAL)
 * @PMCPIN_REASON_PERF: perf refuses the events (EACCES, EBUSY or EOPNOTSUPP)
 */
enum pmcpin_library_reason {
	PMCPIN_REASON_SYSTEM = 0x10000,
	PMCPIN_REASON_NO_PMU,
	PMCPIN_REASON_NO_MODULE,
	PMCPIN_REASON_NO_PERMISSION,
	PMCPIN_REASON_WATCHDOG,
	PMCPIN_REASON_SYNTAX,
	PMCPIN_REASON_LIST_TOO_LONG,
	PMCPIN_REASON_UNKNOWN_EVENT,
	PMCPIN_REASON_NO_EVENT,
	PMCPIN_REASON_WRONG_COUNTER,
	PMCPIN_REASON_NO_ROOM,
	PMCPIN_REASON_SHORT_ARRAY,
	PMCPIN_REASON_DISTURBED,
	PMCPIN_REASON_LOST,
	PMCPIN_REASON_UNKNOWN_MODEL,
	PMCPIN_REASON_OTHER_CPU,
	PMCPIN_REASON_NO_LIBPFM,
	PMCPIN_REASON_AUX_CONFLICT,
	PMCPIN_REASON_FILE,
	PMCPIN_REASON_CPU_LIST,
	PMCPIN_REASON_REGION,
	PMCPIN_REASON_STALE,
	PMCPIN_REASON_SAMPLES,
	PMCPIN_REASON_SOFTWARE,
	PMCPIN_REASON_BACKEND,
	PMCPIN_REASON_PERF,
};

/**
 * struct pmcpin_error - why a call failed; it will not grow
 * @reason: an &enum pmcpin_reason or &enum pmcpin_library_reason
 * @index: the event that it is about, from 0, or -1; the CPU for NO_CPU, CPU_TYPE, CPU_BUSY,
 *	THREAD_SETS, CPU_SETS, NOT_HELD and CPU_NOT_HELD
 * @text: the cause and the cure, on one line
 */
struct pmcpin_error {
	int reason;
	int index;
	char text[256];
};

struct pmcpin_set;

/**
 * pmcpin_open() - pin events, attach the calling thread and start counting
 * @set: receives the set, or NULL after a failure
 * @events: NAME[:u|:k|:uk][@pmcN|@fixedN], with commas between; NAME is one of
 *	perf's, libpfm4's or LIKWID's, rNNNN in hexadecimal, or cpu/TERMS/
 * @flags: 0, or any of %PMCPIN_STOPPED, %PMCPIN_DETACHED, %PMCPIN_INHERIT,
 *	PMCPIN_INHERIT_UP_TO(), %PMCPIN_KEEP_ON_EXEC, %PMCPIN_START_ON_EXEC, %PMCPIN_NO_RDPMC
 *	and %PMCPIN_OPTIONAL
 * @why: the error
 *
 * With %PMCPIN_OPTIONAL it takes the best back end that works, and only a malformed list or
 * bad flags fail. PMCPIN_BACKEND in the environment then forces one, which may fail.
 *
 * On a hybrid CPU an event is for the core type that it names, as in
 * cpu_atom/cycles/, or else for the one that the thread is confined to. Events for
 * several types need %PMCPIN_NO_RDPMC, and those of one type must be adjacent.
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_open(struct pmcpin_set **set, const char *events, uint64_t flags,
		struct pmcpin_error *why);

/* The same from the @n encodings in @counters, each naming its counter. */
int pmcpin_open_raw(struct pmcpin_set **set, const struct pmcpin_counter *counters, size_t n,
		    uint64_t flags, struct pmcpin_error *why);

/**
 * pmcpin_open_cpus() - pin events on whole CPUs, and count all that runs there
 * @set: receives the set, or NULL after a failure
 * @events: as for pmcpin_open(); one that names no core type is for that of @cpus
 * @cpus: numbers and ranges with commas between, such as "2,4-7"
 * @flags: 0, or any of %PMCPIN_STOPPED, %PMCPIN_DETACHED and %PMCPIN_NO_RDPMC
 * @why: the error
 *
 * It needs CAP_PERFMON. The caller must be confined to one of the CPUs, whose counters
 * it then reads. With %PMCPIN_DETACHED it may run anywhere, the set counts without an
 * owner, and any thread may start, stop, reset, total and close it.
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_open_cpus(struct pmcpin_set **set, const char *events, const char *cpus, uint64_t flags,
		     struct pmcpin_error *why);

/**
 * pmcpin_parse_cpus() - read a list of CPUs, whether or not this machine has them
 * @cpus: as for pmcpin_open_cpus()
 * @mask: receives bit n % 8 of byte n / 8 for CPU n, as in a cpu_set_t
 * @size: the bytes in @mask; %PMCPIN_MAX_CPUS / 8 is always enough
 * @why: the error
 *
 * Return: how many CPUs it names, or a negative errno.
 */
int pmcpin_parse_cpus(const char *cpus, void *mask, size_t size, struct pmcpin_error *why);

/* Become the owner of a PMCPIN_DETACHED set. A forked child may. */
int pmcpin_attach(struct pmcpin_set *set, struct pmcpin_error *why);

/*
 * Replace the events and count from zero. For the owner; not with PMCPIN_INHERIT, whole CPUs or
 * sampling. @events is as for pmcpin_open(), @counters and @n as for pmcpin_open_raw().
 */
int pmcpin_change(struct pmcpin_set *set, const char *events, struct pmcpin_error *why);
int pmcpin_change_raw(struct pmcpin_set *set, const struct pmcpin_counter *counters, size_t n,
		      struct pmcpin_error *why);

/*
 * Start counting, stop it, or zero the counts. Each is one system call. A reset also forgets a
 * disturbance, so it takes a second one if a recorder has new samples to check against that.
 * Return: 0 or a negative errno; -EPERM for any thread but the owner.
 */
int pmcpin_start(struct pmcpin_set *set);
int pmcpin_stop(struct pmcpin_set *set);
int pmcpin_reset(struct pmcpin_set *set);

/**
 * pmcpin_close() - free the counters and the set
 * @set: the set, or NULL
 *
 * In a forked child that has not attached, this drops the child's copy only.
 *
 * Return: 0, or -EPERM while another thread owns the set.
 */
int pmcpin_close(struct pmcpin_set *set);

/**
 * pmcpin_read() - the checked read: it never faults, and is async-signal-safe
 * @set: the set
 * @values: receives the owner's 64-bit counts since the open or a reset
 * @n: the length of @values
 *
 * It makes no system call, except with %PMCPIN_NO_RDPMC, in a set that samples or has 32-bit
 * counters, with topdown after 2^47 slots, under Valgrind, and where perf does not offer rdpmc.
 *
 * Return: 0; -EPERM for any thread but the owner, or once the set has ended;
 * -ENOSPC if @n is less than pmcpin_count(); -EIO once disturbed, until a reset;
 * -ENODATA with the back end "none", or with "perf" and %PMCPIN_INHERIT.
 */
int pmcpin_read(const struct pmcpin_set *set, uint64_t *values, size_t n);

/**
 * pmcpin_totals() - 64-bit counts of all the set's threads or CPUs, for any thread or child
 * @set: the set
 * @values: receives the counts, which are also stored with -EIO and -EOVERFLOW
 * @n: the length of @values
 * @why: the error
 *
 * Return: 0; -ENOSPC if @n is less than pmcpin_count(); -EIO if disturbed;
 * -EOVERFLOW if some threads were not counted; -ENODATA with the back end "none", or with "perf"
 * until a thread of this process has attached.
 */
int pmcpin_totals(const struct pmcpin_set *set, uint64_t *values, size_t n,
		  struct pmcpin_error *why);

/*
 * The same as the module's whole answer, which has nr_threads too. @size is sizeof(*totals).
 * Without the module, tallies, faults and io_threads are all ones, and nr_threads omits inheritors.
 */
int pmcpin_totals_raw(const struct pmcpin_set *set, struct pmcpin_totals *totals, size_t size,
		      struct pmcpin_error *why);

/*
 * Return "module", "perf" or "none". The last two are only for %PMCPIN_OPTIONAL. They have no
 * tallies, no file and no ECX, and "none" has no counts.
 */
const char *pmcpin_backend(const struct pmcpin_set *set);

/* Return why the set has no better back end, with each cause and cure on one line; or "". */
const char *pmcpin_backend_reason(const struct pmcpin_set *set);

/* Return the number of events. Each has its place in the list as its index. */
unsigned int pmcpin_count(const struct pmcpin_set *set);

/* Return what rdpmc reads an event with, or PMCPIN_NO_ECX for a bad @index. */
uint32_t pmcpin_ecx(const struct pmcpin_set *set, unsigned int index);

/* Return every event's pmcpin_ecx(), for pmcpin_rdpmc_array(). The array follows a change. */
const uint32_t *pmcpin_ecx_array(const struct pmcpin_set *set);

/*
 * Return the count between two bare reads. @before and @after are what pmcpin_rdpmc() gave for
 * event @index. A bad index, topdown-metrics, an event that samples or a set without the module
 * gives UINT64_MAX.
 */
uint64_t pmcpin_delta(const struct pmcpin_set *set, unsigned int index, uint64_t before,
		      uint64_t after);

/*
 * Return an event's name, or NULL for a bad @index. It is as listed, without spaces and "@counter",
 * and lasts until a change.
 */
const char *pmcpin_name(const struct pmcpin_set *set, unsigned int index);

/* Return the set's page, with the tallies. It moves when a forked child attaches. */
const volatile struct pmcpin_page *pmcpin_page(const struct pmcpin_set *set);

/* Return the set's open file, which pmcpin_close() closes. */
int pmcpin_fd(const struct pmcpin_set *set);

/* Ask the module about the CPU and its counters. @size is sizeof(*info). */
int pmcpin_info(struct pmcpin_info *info, size_t size, struct pmcpin_error *why);

/* Return 1 if the caller is in a set that lets it use rdpmc, else 0. Cheap only for an owner. */
int pmcpin_can_rdpmc(void);

/* Return the library's version, as "MAJOR.MINOR.PATCH". */
const char *pmcpin_version(void);

/**
 * struct pmcpin_meter - counts that pause and resume by subtraction, with no system call
 * @totals: for each event, the sum of all spans from pmcpin_meter_resume() to pmcpin_meter_pause();
 *	0 for topdown-metrics, which is no count, and for an event that samples
 * @starts: private
 * @masks: private
 * @ecx: private
 */
struct pmcpin_meter {
	uint64_t totals[PMCPIN_MAX_COUNTERS];
	uint64_t starts[PMCPIN_MAX_COUNTERS];
	uint64_t masks[PMCPIN_MAX_COUNTERS];
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
};

/* Make a meter for a set's present events: paused, and at zero. */
void pmcpin_meter_init(struct pmcpin_meter *meter, const struct pmcpin_set *set);

/**
 * pmcpin_meter_resume() - begin a span, by bare reads of a running set
 * @meter: a paused meter
 * @n: how many events to count, at most pmcpin_count(); a constant up to 8 leaves no loop
 */
PMCPIN_INLINE void pmcpin_meter_resume(struct pmcpin_meter *meter, unsigned int n)
{
	pmcpin_rdpmc_array(meter->ecx, meter->starts, n);
}

/**
 * pmcpin_meter_pause() - end the span, and add it to &pmcpin_meter.totals
 * @meter: a resumed meter
 * @n: as given to pmcpin_meter_resume()
 */
PMCPIN_INLINE void pmcpin_meter_pause(struct pmcpin_meter *meter, unsigned int n)
{
	unsigned int i;

#pragma GCC unroll 8
	for (i = 0; i < n; i++) {
		uint64_t now = pmcpin_rdpmc(meter->ecx[i]);

		meter->totals[i] += (now - meter->starts[i]) & meter->masks[i];
	}
}

/**
 * pmcpin_meter_check() - look for what invalidates a meter's totals, by a system call
 * @meter: the meter
 * @set: the set that it was made for
 * @why: the error
 *
 * It looks at all the time since pmcpin_meter_init(), so make the meter anew after a reset. It
 * cannot see a span in another thread or a stopped set, or one that outgrew the counter's width.
 *
 * Return: 0; -ESTALE if the set has been reset or changed, was never started, is another, or has
 * counted less than the meter; -EIO if it is disturbed.
 */
int pmcpin_meter_check(const struct pmcpin_meter *meter, const struct pmcpin_set *set,
		       struct pmcpin_error *why);

#ifdef __cplusplus
#pragma GCC diagnostic pop
}
#endif
#pragma GCC visibility pop

#endif /* PMCPIN_H */
