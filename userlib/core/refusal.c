// SPDX-License-Identifier: MIT
/* The sentences for what the module refuses, or the library in its place. */
#include <errno.h>
#include <string.h>

#include "error.h"

#define NR_REASONS (PMCPIN_REASON_CPU_NOT_HELD + 1)

int pmcpin_fail_nr_counters(struct pmcpin_error *why)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_NR_COUNTERS, -1,
			   "there is no event, or there are too many; give from 1 to %d",
			   PMCPIN_MAX_COUNTERS);
}

static const char no_counter[] =
	"this CPU has no counter %s for '%.*s', only %d general and %d fixed; choose from %s";

int pmcpin_fail_no_counter(struct pmcpin_error *why, int index, const char *name, uint32_t ecx,
			   const struct pmcpin_core_info *core)
{
	if (ecx == PMCPIN_PMC(3) && core->features & PMCPIN_CORE_TSX)
		return pmcpin_fail_reason(why, EOPNOTSUPP, PMCPIN_REASON_TSX, index, name);
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_NO_COUNTER, index, no_counter,
			   pmcpin_counter_name(ecx).text, MAX_SHOWN, name,
			   __builtin_popcount(core->general), __builtin_popcount(core->fixed),
			   pmcpin_counter_names(present_counters(core)).text);
}

int pmcpin_fail_wrong_counter(struct pmcpin_error *why, int index, const char *name, uint32_t ecx,
			      uint64_t legal)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_WRONG_COUNTER, index,
			   "%s cannot count '%.*s'; choose from %s", pmcpin_counter_name(ecx).text,
			   MAX_SHOWN, name, pmcpin_counter_names(legal).text);
}

int pmcpin_fail_twice(struct pmcpin_error *why, int index, const char *first, const char *name,
		      uint32_t ecx)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_COUNTER_TWICE, index,
			   "'%.*s' and '%.*s' are both on %s; give each a counter of its own",
			   MAX_SHOWN, first, MAX_SHOWN, name, pmcpin_counter_name(ecx).text);
}

static const char would_fault[] =
	"'%.*s' needs %s, which another type of core lacks; use another, or PMCPIN_NO_RDPMC";

int pmcpin_fail_would_fault(struct pmcpin_error *why, int index, const char *name, uint32_t ecx)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_WOULD_FAULT, index, would_fault, MAX_SHOWN,
			   name, pmcpin_counter_name(ecx).text);
}

int pmcpin_fail_no_type(struct pmcpin_error *why, int index, uint32_t type)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_NO_CORE_TYPE, index,
			   "this machine has no %s cores; name a type that it has, or none",
			   (type ? pmcpin_core_type_name(type) : NULL) ?: "such");
}

static const char *const selector_bit_names[64] = {
	[16] = " (USR, which :u sets)",
	[17] = " (OS, which :k sets)",
	[19] = " (PC, pin control)",
	[20] = " (INT, interrupt on overflow)",
	[21] = " (ANY, count the sibling thread)",
	[22] = " (EN, which the module sets)",
	[32] = " (IN_TX, count in transactions)",
	[33] = " (IN_TXCP, leave out aborted transactions)",
};

int pmcpin_fail_bits(struct pmcpin_error *why, int index, const char *name, uint64_t config,
		     uint64_t allowed)
{
	static const char bad_bit[] =
		"'%.*s' sets the forbidden selector bit %d%s; use 0x%llx as its encoding";
	int bit = __builtin_ctzll(config & ~allowed);

	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_CONFIG, index, bad_bit, MAX_SHOWN, name, bit,
			   selector_bit_names[bit] ?: "", (unsigned long long)(config & allowed));
}

static int fail_unbacked(struct pmcpin_error *why, const struct pmcpin_refusal *refusal)
{
	static const char unbacked[] =
		"only %d of %s count at once, since the hypervisor's host is using the rest; "
		"count fewer events, or turn the host's watchdog off: sysctl kernel.nmi_watchdog=0";
	const struct pmcpin_core_info *core = refusal->core;
	uint32_t general = core->general & ~core->general_withheld;
	uint64_t shared = join_counters(general, core->fixed_displaced);

	return pmcpin_fail(why, refusal->err, PMCPIN_REASON_UNBACKED, -1, unbacked,
			   __builtin_popcount(general) - (int)core->nr_unbacked,
			   pmcpin_counter_names(shared).text);
}

/* The reasons whose sentence has no arguments. */
static const char *const plain_sentences[NR_REASONS] = {
	[PMCPIN_REASON_MALFORMED] =
		"the flags are unknown or contradict each other, or an unused field is not 0; check them against linux/pmcpin.h",
	[PMCPIN_REASON_ORDER] =
		"the set has ended, has had an owner already, or cannot change because it inherits, samples or counts whole CPUs; open a new one",
	[PMCPIN_REASON_NOT_OWNER] =
		"this thread does not own the set; make the call from the thread that attached",
	[PMCPIN_REASON_PRIVILEGE] =
		"counting kernel mode needs CAP_PERFMON, as does a whole CPU; run as root, or count a thread's user mode only",
	[PMCPIN_REASON_LOCKDOWN] =
		"kernel lockdown forbids counting kernel mode or a whole CPU; count a thread's user mode only",
	[PMCPIN_REASON_THREAD_BUSY] =
		"this thread is attached to another set; close or change that one, or use another thread",
	[PMCPIN_REASON_PMU_BUSY] =
		"perf is using the counters; end the programs that have hardware events open, such as perf, PAPI or a virtual machine, or load the module with cpus= to share the node by CPU",
	[PMCPIN_REASON_PMU_SHARED] =
		"perf cannot be kept off this CPU's counters, so counts could be wrong; use perf on this machine",
	[PMCPIN_REASON_PMU_DEAD] =
		"the PMU advertises counters that do not count; run on bare hardware, or turn on the hypervisor's virtual PMU and end the host's own use of the counters",
	[PMCPIN_REASON_NO_CPU] = "no CPU is chosen; name some with pmcpin_open_cpus()",
	[PMCPIN_REASON_NOT_CONFINED] =
		"this thread is not confined to a single one of the set's CPUs; confine it with taskset or sched_setaffinity(), or leave the set PMCPIN_DETACHED",
	[PMCPIN_REASON_LBR_OFF] =
		"branch recording is off, since it has not been verified on silicon; load the module with lbr=1",
	[PMCPIN_REASON_NO_LBR] =
		"this CPU has no branch stack that the module knows, or a hypervisor hides it; use bare metal with Sandy Bridge, Zen 4 or later",
	[PMCPIN_REASON_BRANCH_FILTER] =
		"this CPU cannot record with that branch filter; choose from those that pmcpin info lists",
	[PMCPIN_REASON_NO_BRANCHES] =
		"the set does not record branches; call pmcpin_branches_record() first",
	[PMCPIN_REASON_PEBS_OFF] =
		"precise sampling is off, since it has not been verified on silicon; load the module with pebs=1",
	[PMCPIN_REASON_PEBS_AMD] =
		"AMD has no PEBS; use IBS through perf, which works beside pmcpin: perf record -e ibs_op//",
	[PMCPIN_REASON_NO_PEBS] =
		"this CPU or its hypervisor offers no PEBS with full-width counters; use bare metal with Haswell or later, or sample with perf",
	[PMCPIN_REASON_PEBS_FORMAT] =
		"this CPU has architectural PEBS, or records of a format that the module does not know; sample with perf",
	[PMCPIN_REASON_PEBS_KPTI] =
		"page table isolation (KPTI) hides the sample buffer from the CPU; boot with nopti if all users are trusted, or sample with perf",
	[PMCPIN_REASON_PEBS_GUEST] =
		"this is a virtual machine, whose host may turn PEBS off unseen; sample on bare metal, or with perf",
	[PMCPIN_REASON_NO_RING] =
		"the set has no ring for its samples; map that first, as pmcpin_open_sampling() does",
};

/* Those that need only the name of an event, which goes before them. */
static const char *const event_sentences[NR_REASONS] = {
	[PMCPIN_REASON_EVENT] = "cannot be counted correctly on this CPU; count it with perf",
	[PMCPIN_REASON_TSX] =
		"is on pmc3, which TSX transactions may overwrite on this CPU; choose another counter",
	[PMCPIN_REASON_USER_ONLY] =
		"is on one of pmc4-pmc7, which on Broadwell count nothing in user mode alone; choose from pmc0-pmc3, or count :uk",
	[PMCPIN_REASON_SIBLING] =
		"would corrupt the sibling hyperthread's counter on this CPU; choose another event, or turn SMT off",
	[PMCPIN_REASON_PAIR] =
		"takes an even counter and the next one; put it on an even one, and leave the next free",
	[PMCPIN_REASON_TOPDOWN] =
		"needs slots and topdown-metrics together, in the same modes and with no preset; give slots,topdown-metrics",
	[PMCPIN_REASON_AUX_SHARED] =
		"needs another value in an auxiliary register than an earlier event; count them apart",
	[PMCPIN_REASON_AUX_UNKNOWN] =
		"needs an auxiliary register, and the module does not know this model's; install a newer module, or count it with perf",
	[PMCPIN_REASON_ABSENT] =
		"is missing from this CPU, as CPUID says; choose another event, or use bare metal",
	[PMCPIN_REASON_NEEDS_PEBS] =
		"counts only while it is being sampled on this CPU; give it a period, as pmcpin record does",
	[PMCPIN_REASON_WHICH_CORE_TYPE] =
		"names no type of core, and could run on several; write cpu_core/EVENT/ or cpu_atom/EVENT/, or confine the thread, or the chosen CPUs, to one type, as with taskset",
	[PMCPIN_REASON_CORE_TYPES] =
		"is for another type of core than the event before it; count one type, or open a set with PMCPIN_NO_RDPMC and each type's events together",
	[PMCPIN_REASON_SAMPLE_MODE] =
		"can be sampled only in a thread's user mode; leave out :k, and do not choose whole CPUs",
	[PMCPIN_REASON_PERIOD] =
		"has a period that the CPU cannot keep; choose one from 128 to 2147483647, and for INST_RETIRED.PREC_DIST on Broadwell a multiple of 64, plus 1 if that event has modifiers or is not on pmc1",
	[PMCPIN_REASON_CANNOT_SAMPLE] =
		"is on a counter that cannot sample it; leave out its @counter, or choose another event",
	[PMCPIN_REASON_NOT_PRECISE] =
		"is not a precise event on this CPU; sample one of retirement, such as instructions, branches or loads",
	[PMCPIN_REASON_ONE_SAMPLER] =
		"would be a second event that samples, and this CPU's records do not say whose they are; sample one at a time",
};

/* Those that follow "CPU n". */
static const char *const cpu_sentences[NR_REASONS] = {
	[PMCPIN_REASON_CPU_TYPE] =
		"is a type of core that no event is for; leave it out, or name its type, as in cpu_atom/EVENT/",
	[PMCPIN_REASON_CPU_BUSY] =
		"is counted by another set; close that one, or leave the CPU out",
	[PMCPIN_REASON_THREAD_SETS] =
		"is used by a thread that is being counted; close its set, confine it to other CPUs, or leave the CPU out",
};

static const char *sentence_for(const char *const *sentences, uint32_t reason)
{
	return reason < NR_REASONS ? sentences[reason] : NULL;
}

const char *pmcpin_refusal_sentence(uint32_t reason)
{
	static const char unknown[] =
		"the module gives an unknown reason; install a library that is as new as it";

	return sentence_for(plain_sentences, reason) ?: unknown;
}

int pmcpin_fail_reason(struct pmcpin_error *why, int err, int reason, int index, const char *name)
{
	return pmcpin_fail(why, err, reason, index, "'%.*s' %s", MAX_SHOWN, name,
			   event_sentences[reason]);
}

static const char no_aux[] =
	"'%.*s' has no value for its auxiliary register; add offcore_rsp=, frontend= or ldlat=";
static const char bad_aux[] =
	"'%.*s' has the auxiliary value %#llx, which it does not take here; use a named event";

int pmcpin_fail_aux(struct pmcpin_error *why, int index, const char *name, uint64_t aux)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_AUX_VALUE, index, aux ? bad_aux : no_aux,
			   MAX_SHOWN, name, (unsigned long long)aux);
}

static const char withheld[] =
	"firmware or a tool is using %s; choose another counter, or stop that user";

/* The reasons that are about one event. Returns 0 for the others. */
static int fail_event(struct pmcpin_error *why, const struct pmcpin_refusal *refusal, int index)
{
	const struct pmcpin_group *group = refusal->group;
	const char *name = pmcpin_group_name(group, index);
	const struct pmcpin_counter *counter = &group->counters[index];
	uint32_t ecx = counter->ecx, reason = refusal->request->reason;
	uint64_t allowed = is_general(ecx) ? refusal->core->config_bits : 0;
	int first = 0;

	if (sentence_for(event_sentences, reason))
		return pmcpin_fail_reason(why, refusal->err, (int)reason, index, name);
	switch (reason) {
	case PMCPIN_REASON_NO_COUNTER:
		return pmcpin_fail_no_counter(why, index, name, ecx, refusal->core);
	case PMCPIN_REASON_COUNTER_TWICE:
		while (group->counters[first].ecx != ecx ||
		       PMCPIN_COUNT_TYPE(group->counters[first].flags ^ counter->flags))
			first++;
		return pmcpin_fail_twice(why, index, pmcpin_group_name(group, first), name, ecx);
	case PMCPIN_REASON_CONFIG:
		if (counter->config & ~allowed)
			return pmcpin_fail_bits(why, index, name, counter->config, allowed);
		return pmcpin_fail(why, refusal->err, PMCPIN_REASON_CONFIG, index,
				   "'%.*s' has a preset that is not allowed; set it to 0",
				   MAX_SHOWN, name);
	case PMCPIN_REASON_WITHHELD:
		return pmcpin_fail(why, refusal->err, PMCPIN_REASON_WITHHELD, index, withheld,
				   pmcpin_counter_name(ecx).text);
	case PMCPIN_REASON_WOULD_FAULT:
		return pmcpin_fail_would_fault(why, index, name, ecx);
	case PMCPIN_REASON_NO_CORE_TYPE:
		return pmcpin_fail_no_type(why, index, PMCPIN_COUNT_TYPE(counter->flags));
	case PMCPIN_REASON_AUX_VALUE:
		return pmcpin_fail_aux(why, index, name, counter->aux);
	default:
		return 0;
	}
}

static const char confine_it[] =
	"this thread may run on CPU %d, which %s; "
	"confine it with sched_setaffinity(), or run: taskset -c %s COMMAND";
static const char none_in_cpuset[] = "this thread's cpuset has only CPUs that are left to perf; "
				     "use a job or a cgroup with some of CPU %s";
static const char all_counted[] =
	"whole-CPU sets count every CPU on which this thread could be counted; close one of them";

/* For the reasons whose cure is another CPU. Without sysfs, there is no list. */
static int fail_cpu(struct pmcpin_error *why, const struct pmcpin_refusal *refusal)
{
	int err = refusal->err, reason = (int)refusal->request->reason;
	const char *list = *refusal->cpus.text ? refusal->cpus.text : NULL;
	int cpu = refusal->request->index;

	if (refusal->lack == LACK_ONLINE)
		return pmcpin_fail(why, err, reason, cpu, NONE_ONLINE, refusal->cpus.text);
	if (refusal->lack == LACK_IN_CPUSET)
		return pmcpin_fail(why, err, reason, cpu, none_in_cpuset, refusal->cpus.text);
	if (refusal->lack == LACK_UNCOUNTED)
		return pmcpin_fail(why, err, reason, cpu, all_counted);
	if (reason == PMCPIN_REASON_NO_CPU)
		return pmcpin_fail(why, err, reason, cpu, "CPU %d is not online; choose from %s",
				   cpu, list ?: "/sys/devices/system/cpu/online");
	if (reason == PMCPIN_REASON_CPU_NOT_HELD)
		return pmcpin_fail(why, err, reason, cpu,
				   "CPU %d is left to perf by the module's cpus=; choose from %s",
				   cpu, list ?: PMCPIN_HELD_CPUS);
	return pmcpin_fail(why, err, reason, cpu, confine_it, cpu,
			   reason == PMCPIN_REASON_NOT_HELD ? "is left to perf" :
							      "a whole-CPU set counts",
			   list ?: "LIST");
}

static const char watchdog[] =
	"the NMI watchdog holds the counters; "
	"load the module with cpus= to share the node, or run: sysctl kernel.nmi_watchdog=0";
static const char whole_privilege[] =
	"counting a whole CPU needs CAP_PERFMON; run as root, or count a thread's user mode only";
static const char unknown_reason[] =
	"the module refused with reason %d (%s); install a library that is as new as the module";

int pmcpin_fail_refused(struct pmcpin_error *why, const struct pmcpin_refusal *refusal)
{
	int err = refusal->err, reason = (int)refusal->request->reason;
	int index = refusal->request->index;

	if (index >= 0 && sentence_for(cpu_sentences, reason))
		return pmcpin_fail(why, err, reason, index, "CPU %d %s", index,
				   cpu_sentences[reason]);
	if (reason == PMCPIN_REASON_NOT_HELD || reason == PMCPIN_REASON_CPU_SETS ||
	    reason == PMCPIN_REASON_CPU_NOT_HELD || (reason == PMCPIN_REASON_NO_CPU && index >= 0))
		return fail_cpu(why, refusal);
	if (reason == PMCPIN_REASON_PRIVILEGE && refusal->group &&
	    refusal->request->flags & PMCPIN_WHOLE_CPU)
		return pmcpin_fail(why, err, reason, -1, whole_privilege);
	if (!refusal->group || index < 0 || index >= (int)refusal->group->nr)
		index = -1;
	else if (fail_event(why, refusal, index))
		return -err;

	if (reason == PMCPIN_REASON_PMU_BUSY && refusal->watchdog)
		return pmcpin_fail(why, err, PMCPIN_REASON_WATCHDOG, -1, watchdog);
	if (sentence_for(plain_sentences, reason))
		return pmcpin_fail(why, err, reason, index, "%s", plain_sentences[reason]);
	if (sentence_for(event_sentences, reason))
		return pmcpin_fail(why, err, reason, -1, "an event %s", event_sentences[reason]);

	switch (reason) {
	case PMCPIN_REASON_NONE:
		return pmcpin_fail_system(why, err, "make a request of " PMCPIN_DEVICE);
	case PMCPIN_REASON_NR_COUNTERS:
		return pmcpin_fail_nr_counters(why);
	case PMCPIN_REASON_NR_INHERITORS:
		return pmcpin_fail(why, err, reason, -1,
				   "room for too many inheritors was asked for; ask for at most %d",
				   PMCPIN_MAX_INHERITORS);
	case PMCPIN_REASON_UNBACKED:
		return fail_unbacked(why, refusal);
	case PMCPIN_REASON_NR_SETS:
		return pmcpin_fail(why, err, reason, -1,
				   "this machine has %d sets, which is the limit; close some",
				   PMCPIN_MAX_SETS);
	default:
		return pmcpin_fail(why, err, reason, index, unknown_reason, reason, strerror(err));
	}
}
