// SPDX-License-Identifier: MIT
#include <pmcpin.h>
#include <string.h>
#include <unistd.h>

#include "advice.h"
#include "holders.h"
#include "identity.h"
#include "node.h"
#include "words.h"

#define SYS_PMU	     SYS_PMUS "/cpu"
#define SYS_MODULE   "/sys/module/pmcpin"
#define SYS_SIBLINGS SYS_CPU "/cpu%d/topology/thread_siblings_list"
#define SYS_NO_TURBO SYS_CPU "/intel_pstate/no_turbo"
#define SYS_BOOST    SYS_CPU "/cpufreq/boost"

#define UNUSED __attribute__((unused))

/**
 * struct survey - what several topics need
 * @online: the node's CPUs
 * @quiet: those to measure on
 * @aside: those to propose for isolation: @quiet, but Linux needs one for itself
 * @quiet_list: @quiet as text
 * @aside_list: @aside as text
 * @holders: who has a hand on the PMU
 * @starves_perf: beside a set, perf gets no refusal, and its events never run
 */
struct survey {
	struct cpus online, quiet, aside;
	char *quiet_list, *aside_list;
	struct holders holders;
	bool starves_perf;
};

#define OK(...)	     ((struct advice){ .status = "ok", .found = format_text(__VA_ARGS__) })
#define UNKNOWN(...) ((struct advice){ .status = "unknown", .found = format_text(__VA_ARGS__) })
#define ADVICE(...)  ((struct advice){ .status = "advice", .found = format_text(__VA_ARGS__) })

/* Give a finding its fix. */
#define WITH_FIX(advice, ...) with_fix(advice, format_text(__VA_ARGS__))

static struct advice with_fix(struct advice advice, char *fix)
{
	advice.fix = fix;
	return advice;
}

static struct advice check_module(const struct survey *survey UNUSED)
{
	AUTO_FREE char *version = node_line(SYS_MODULE "/version");
	const char *ours = pmcpin_version();
	bool has_pmu = node_has(SYS_PMU) || node_has(SYS_PMU "_core");

	if (!node_has(SYS_MODULE) && !has_pmu)
		return WITH_FIX(ADVICE("not loaded, and the kernel has found no PMU"),
				"use Intel or AMD hardware, or give the guest a virtual PMU");
	if (!node_has(SYS_MODULE))
		return WITH_FIX(ADVICE("not loaded"), "modprobe pmcpin");
	if (version && strcmp(version, ours) != 0)
		return WITH_FIX(ADVICE("version %s, but the library is %s", version, ours),
				"install both from one release, and reload the module");
	return OK("loaded");
}

static struct advice check_permissions(const struct survey *survey UNUSED)
{
	AUTO_FREE char *device = node_path(PMCPIN_DEVICE);

	if (!eaccess(device, R_OK | W_OK))
		return OK("you may use " PMCPIN_DEVICE);
	if (node_has(PMCPIN_DEVICE))
		return WITH_FIX(ADVICE("you may not use " PMCPIN_DEVICE),
				"be root, or run 'usermod -aG pmcpin USER' and log in again");
	if (node_has(SYS_MODULE))
		return WITH_FIX(ADVICE(PMCPIN_DEVICE " is missing here"),
				"in a container, pass the device in; else mount devtmpfs on /dev");
	return UNKNOWN("there is no " PMCPIN_DEVICE " without the module");
}

static struct advice check_watchdog(const struct survey *survey)
{
	long setting = node_number("/proc/sys/kernel/nmi_watchdog");

	if (setting == NODE_NO_NUMBER)
		return node_has("/proc/sys/kernel") ? OK("this kernel has no NMI watchdog") :
						      UNKNOWN("/proc/sys cannot be read");
	if (setting)
		return WITH_FIX(ADVICE("the NMI watchdog is on, and holds the counters"),
				"sysctl kernel.nmi_watchdog=0");
	return OK("the NMI watchdog is off%s",
		  survey->starves_perf ? "; turned on beside a set, it would never fire" : "");
}

static struct advice check_holders(const struct holders *holders, enum holding holding,
				   const char *what, const char *fix)
{
	AUTO_FREE char *names = name_holders(holders, holding);

	if (names)
		return WITH_FIX(ADVICE("%s held by %s", what, names), "%s", fix);
	if (holders->hidden)
		return WITH_FIX(UNKNOWN("%s held by none of the processes that you may see", what),
				"%s", how_to_see_all());
	return OK("%s held by no process", what);
}

static struct advice check_perf(const struct survey *survey)
{
	const char *fix = "end those that have hardware events; software events do no harm";
	struct advice advice;

	if (survey->starves_perf)
		fix = "end those with hardware events: a CPU's keep sets out, a thread's stall";
	advice = check_holders(&survey->holders, HOLDS_PERF, "perf events are", fix);
	if (survey->starves_perf)
		append(&advice.found, "; ", "beside a set they open, but never run");
	return advice;
}

static struct advice check_msr(const struct survey *survey)
{
	return check_holders(&survey->holders, HOLDS_MSR, "/dev/cpu/*/msr is",
			     "end those that write to the counters, as LIKWID and PCM do");
}

static struct advice check_rdpmc(const struct survey *survey UNUSED)
{
	const char *path = node_has(SYS_PMU "_core") ? SYS_PMU "_core/rdpmc" : SYS_PMU "/rdpmc";
	long setting = node_number(path);

	if (setting == NODE_NO_NUMBER && node_has(path))
		return WITH_FIX(UNKNOWN("only root may read perf's rdpmc setting"),
				"run this as root");
	if (setting == NODE_NO_NUMBER)
		return UNKNOWN("perf has no rdpmc setting here");
	if (setting >= 2)
		return WITH_FIX(ADVICE("all may read the counters, and perf may clear them"),
				"echo 1 >%s", path);
	return OK("perf's rdpmc setting is %ld", setting);
}

static struct advice check_lockdown(const struct survey *survey UNUSED)
{
	AUTO_FREE char *modes = node_line("/sys/kernel/security/lockdown");

	if (!modes)
		return UNKNOWN("/sys/kernel/security does not show it");
	if (strstr(modes, "[confidentiality]"))
		return WITH_FIX(ADVICE("confidentiality: kernel mode cannot be counted"),
				"count user mode only, or boot with lockdown=integrity");
	if (!strstr(modes, "[integrity]"))
		return OK("none");
	if (!node_has(SYS_MODULE))
		return WITH_FIX(ADVICE("integrity: only a signed module loads"),
				"sign pmcpin.ko, and enrol the key with mokutil --import");
	return OK("integrity, which allows all counting");
}

static struct advice check_hypervisor(const struct survey *survey UNUSED)
{
	int guest = node_is_guest();

	if (guest < 0)
		return UNKNOWN("/proc/cpuinfo does not say");
	if (guest)
		return WITH_FIX(ADVICE("this is a guest: rdpmc may trap, and the host adds noise"),
				"use bare hardware, or pin the virtual CPUs on an idle host");
	return OK("none");
}

static struct advice check_smt(const struct survey *survey)
{
	struct cpus sharing = { 0 };
	AUTO_FREE char *list = NULL;

	for (int cpu = -1; cpus_step(&survey->quiet, &cpu);) {
		struct cpus core = node_cpus(PATH(SYS_SIBLINGS, cpu));

		if (!cpus_count(&core))
			return UNKNOWN("sysfs does not show the siblings of CPU %d", cpu);
		if (cpus_count(&core) > 1)
			sharing = cpus_either(&sharing, &core);
	}
	if (!cpus_count(&sharing))
		return OK("no sibling thread is online beside CPU %s", survey->quiet_list);
	list = cpus_format(&sharing);
	return WITH_FIX(ADVICE("CPUs %s are threads that share cores", list),
			"echo off >" SYS_CPU "/smt/control");
}

static struct cpus isolated_cpus(void)
{
	struct cpus at_boot = node_cpus(SYS_CPU "/isolated");
	struct cpus by_cpuset = node_cpus("/sys/fs/cgroup/cpuset.cpus.isolated");

	return cpus_either(&at_boot, &by_cpuset);
}

static struct advice no_cpu_to_spare(void)
{
	return WITH_FIX(ADVICE("the only CPU must also do the kernel's work"),
			"measure on a node with two CPUs or more");
}

static struct advice check_isolation(const struct survey *survey)
{
	struct cpus isolated = isolated_cpus(), rest = cpus_without(&survey->aside, &isolated);
	AUTO_FREE char *list = cpus_format(&rest);

	if (!cpus_count(&survey->aside))
		return no_cpu_to_spare();
	if (cpus_count(&rest))
		return WITH_FIX(ADVICE("the scheduler puts other tasks on CPU %s", list),
				"boot with isolcpus=managed_irq,domain,%s", survey->aside_list);
	return OK("CPU %s is isolated", survey->aside_list);
}

static struct advice check_nohz_full(const struct survey *survey)
{
	struct cpus tickless = node_cpus(SYS_CPU "/nohz_full");
	struct cpus rest = cpus_without(&survey->aside, &tickless);
	AUTO_FREE char *list = cpus_format(&rest);
	const char *kernel = node_has(SYS_CPU "/nohz_full") ? "" : " a CONFIG_NO_HZ_FULL kernel";

	if (!cpus_count(&survey->aside))
		return no_cpu_to_spare();
	if (cpus_count(&rest))
		return WITH_FIX(ADVICE("the timer tick interrupts CPU %s", list),
				"boot%s with nohz_full=%s", kernel, survey->aside_list);
	return OK("the tick stops on CPU %s", survey->aside_list);
}

struct irq_search {
	const struct cpus *cpus;
	unsigned int nr;
	char *numbers;
};

static void visit_irq(int irq, void *data)
{
	const char *kind =
		node_has(PATH("/proc/irq/%d/effective_affinity_list", irq)) ? "effective" : "smp";
	struct cpus targets = node_cpus(PATH("/proc/irq/%d/%s_affinity_list", irq, kind));
	struct irq_search *search = data;

	targets = cpus_both(&targets, search->cpus);
	if (cpus_count(&targets) && search->nr++ < MAX_NAMED)
		append(&search->numbers, ", ", "%d", irq);
}

static struct advice check_irqs(const struct survey *survey)
{
	struct cpus others = cpus_without(&survey->online, &survey->aside);
	struct irq_search search = { .cpus = &survey->aside };
	AUTO_FREE char *list = cpus_format(&others);
	AUTO_FREE char *numbers = NULL;

	if (!cpus_count(&survey->aside))
		return no_cpu_to_spare();
	if (node_each_number("/proc/irq", visit_irq, &search))
		return UNKNOWN("/proc/irq cannot be read");
	numbers = search.numbers;
	if (search.nr > MAX_NAMED)
		append(&numbers, " ", "and %u more", search.nr - MAX_NAMED);
	if (search.nr)
		return WITH_FIX(ADVICE("CPU %s takes IRQ %s", survey->aside_list, numbers),
				"stop irqbalance, then: echo %s | tee %s", list,
				"/proc/irq/*/smp_affinity_list");
	return OK("no device interrupts CPU %s", survey->aside_list);
}

static struct advice check_governor(const struct survey *survey)
{
	AUTO_FREE char *first = NULL;
	AUTO_FREE char *list = NULL;
	struct cpus varying = { 0 };

	for (int cpu = -1; cpus_step(&survey->quiet, &cpu);) {
		AUTO_FREE char *governor =
			node_line(PATH(SYS_CPU "/cpu%d/cpufreq/scaling_governor", cpu));

		if (!governor)
			return UNKNOWN("Linux does not control the frequency of CPU %d", cpu);
		/* With userspace, somebody has chosen a frequency. */
		if (!strcmp(governor, "performance") || !strcmp(governor, "userspace"))
			continue;
		cpus_add(&varying, cpu);
		first = first ?: format_text("%s", governor);
	}
	if (!first)
		return OK("it holds the frequency of CPU %s", survey->quiet_list);
	list = cpus_format(&varying);
	return WITH_FIX(ADVICE("%s varies the frequency of CPU %s", first, list),
			"cpupower -c %s frequency-set -g performance", list);
}

static struct advice check_turbo(const struct survey *survey UNUSED)
{
	long no_turbo = node_number(SYS_NO_TURBO), boost = node_number(SYS_BOOST);

	if (no_turbo == NODE_NO_NUMBER && boost == NODE_NO_NUMBER)
		return WITH_FIX(UNKNOWN("Linux has no switch for it here"),
				"see that it is off in the firmware's settings");
	if (!no_turbo || boost > 0)
		return WITH_FIX(ADVICE("on, so the frequency follows load and temperature"), "%s",
				!no_turbo ? "echo 1 >" SYS_NO_TURBO : "echo 0 >" SYS_BOOST);
	return OK("off");
}

static const struct topic {
	const char *name;
	struct advice (*check)(const struct survey *survey);
} topics[] = {
	{ "module", check_module },
	{ "permissions", check_permissions },
	{ "watchdog", check_watchdog },
	{ "perf", check_perf },
	{ "msr", check_msr },
	{ "rdpmc", check_rdpmc },
	{ "lockdown", check_lockdown },
	{ "hypervisor", check_hypervisor },
	{ "smt", check_smt },
	{ "isolation", check_isolation },
	{ "nohz_full", check_nohz_full },
	{ "irq", check_irqs },
	{ "governor", check_governor },
	{ "turbo", check_turbo },
};

struct cpus default_quiet_cpus(void)
{
	struct cpus online = node_cpus(SYS_CPU "/online"), isolated = isolated_cpus();
	struct cpus quiet = node_cpus(SYS_CPU "/nohz_full");
	int last = 0;

	quiet = cpus_either(&quiet, &isolated);
	quiet = cpus_both(&quiet, &online);
	if (cpus_count(&quiet))
		return quiet;
	for (int cpu = -1; cpus_step(&online, &cpu);)
		last = cpu;
	quiet = node_cpus(PATH(SYS_SIBLINGS, last));
	cpus_add(&quiet, last);
	return quiet;
}

void advise(const struct cpus *quiet, const struct pmcpin_info *info,
	    void (*show)(const struct advice *advice, void *data), void *data)
{
	struct survey survey = {
		.online = node_cpus(SYS_CPU "/online"),
		.quiet = *quiet,
		.aside = *quiet,
		.holders = find_holders(),
		.starves_perf = info && info->features & PMCPIN_FEATURE_STARVES_PERF,
	};
	struct cpus others = cpus_without(&survey.online, quiet);

	if (!cpus_count(&others)) {
		cpus_add(&others, cpus_next(quiet, -1));
		survey.aside = cpus_without(quiet, &others);
	}
	survey.quiet_list = cpus_format(&survey.quiet);
	survey.aside_list = cpus_format(&survey.aside);

	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		struct advice advice = topics[i].check(&survey);

		advice.topic = topics[i].name;
		show(&advice, data);
		free(advice.found);
		free(advice.fix);
	}
	free(survey.holders.all);
	free(survey.quiet_list);
	free(survey.aside_list);
}
