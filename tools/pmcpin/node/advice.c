// SPDX-License-Identifier: MIT
/* One function for each topic of pmcpin check's advice. A new one also gets a row in topics[]. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "advice.h"
#include "identity.h"
#include "probe.h"
#include "sharing.h"
#include "sysroot.h"
#include "util/text.h"

#define SYS_PMU	     SYS_PMUS "/cpu"
#define SYS_MODULE   "/sys/module/pmcpin"
#define SYS_WATCHDOG "/sys/class/misc/pmcpin/watchdog"
#define SYS_NO_TURBO SYS_CPU "/intel_pstate/no_turbo"
#define SYS_BOOST    SYS_CPU "/cpufreq/boost"

#define IRQ_AFFINITY  "/proc/irq/%d/smp_affinity_list"
#define IRQ_EFFECTIVE "/proc/irq/%d/effective_affinity_list"

#define WATCHDOG_OFF "sysctl kernel.nmi_watchdog=0"

#define UNUSED	   __attribute__((unused))
#define LIST(cpus) (cpus_format(&(cpus)).text)

#define OK(...)	     ((struct advice){ .status = "ok", .found = format_text(__VA_ARGS__) })
#define UNKNOWN(...) ((struct advice){ .status = "unknown", .found = format_text(__VA_ARGS__) })
#define ADVICE(...)  ((struct advice){ .status = "advice", .found = format_text(__VA_ARGS__) })
#define NOT_SHOWN    ((struct advice){ 0 })

/* Give a finding its fix. */
#define WITH_FIX(advice, ...) with_fix(advice, format_text(__VA_ARGS__))

static struct advice with_fix(struct advice advice, char *fix)
{
	advice.fix = fix;
	return advice;
}

void free_advice(struct advice *advice)
{
	free(advice->found);
	free(advice->fix);
}

/* Beside a set, perf's events open without an error, and pause. */
static bool starves_perf(const struct survey *survey)
{
	return survey->info && survey->info->features & PMCPIN_FEATURE_STARVES_PERF;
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
		return WITH_FIX(ADVICE("not loaded; pmcpin stat --backend perf counts without it"),
				"modprobe pmcpin");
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

/* The module can pause the watchdog, so it is never in the way. @state may be NULL. */
static struct advice check_pausing_watchdog(const struct sharing *sharing, const char *state)
{
	if (state && (!strcmp(state, "absent") || !strcmp(state, "stalled")))
		return WITH_FIX(ADVICE("the NMI watchdog is dead, though its sysctl reads 1"),
				"to revive it: " WATCHDOG_OFF " kernel.nmi_watchdog=1");
	if (!sharing->by_cpu)
		return OK("the NMI watchdog is on, and pauses while there is a set");
	if (!cpus_count(&sharing->perfs) || (state && !strcmp(state, "paused")))
		return OK("the NMI watchdog is on, but paused, since all its CPUs are held");
	return OK("the NMI watchdog is on, and leaves out the held CPUs");
}

/* The sysctl says what was asked for. Only the module sees what came of it. */
struct advice check_watchdog(const struct survey *survey)
{
	const char *cause = "it got no counter, as when it is turned on beside a set";
	long setting = node_number("/proc/sys/kernel/nmi_watchdog");
	struct sharing sharing = find_sharing();
	bool pauses = sharing.by_cpu || starves_perf(survey);
	AUTO_FREE char *state = NULL;

	if (setting == NODE_NO_NUMBER)
		return node_has("/proc/sys/kernel") ? OK("this kernel has no NMI watchdog") :
						      UNKNOWN("/proc/sys cannot be read");
	if (!setting)
		return OK("the NMI watchdog is off%s", pauses ? ", though it need not be" : "");

	state = node_line(SYS_WATCHDOG);
	if (state && !strcmp(state, "counterless"))
		return OK("this kernel's NMI watchdog needs no counter");
	if (pauses || (state && !strcmp(state, "paused")))
		return check_pausing_watchdog(&sharing, state);
	if (!state)
		return WITH_FIX(ADVICE("the NMI watchdog is on; if alive, it holds the counters"),
				WATCHDOG_OFF);
	if (!strcmp(state, "absent") || !strcmp(state, "stalled"))
		return WITH_FIX(ADVICE("the NMI watchdog is dead%s: its sysctl reads 1, but %s",
				       !strcmp(state, "stalled") ? ", and blocks pmcpin" : "",
				       cause),
				WATCHDOG_OFF "; to revive it, %sset it to 1 after that",
				survey->info && survey->info->nr_sets ? "close every set and " :
									"");
	return WITH_FIX(ADVICE("the NMI watchdog is on, and holds the counters"), WATCHDOG_OFF);
}

static struct advice check_holders(const struct holders *holders, enum resource resource,
				   const char *what, const char *fix)
{
	AUTO_FREE char *names = name_holders(holders, resource);

	if (names)
		return WITH_FIX(ADVICE("%s held by %s", what, names), "%s", fix);
	if (holders->hidden)
		return WITH_FIX(UNKNOWN("%s held by none of the processes that you may see", what),
				"%s", how_to_see_all());
	return OK("%s held by no process", what);
}

static struct advice check_perf(const struct survey *survey)
{
	const char *fix = "end those that have hardware events, or load the module with cpus=";
	struct sharing sharing = find_sharing();

	if (none_online(&sharing))
		return WITH_FIX(ADVICE("every online CPU is left to perf"),
				"bring one of CPU %s online", LIST(sharing.offline));
	if (sharing.by_cpu)
		return OK("perf's hardware events pause on CPU %s, and count on any other",
			  LIST(sharing.held));
	if (starves_perf(survey))
		return OK("perf's hardware events pause while there is a set");
	return check_holders(&survey->holders, HOLDS_PERF, "perf events are", fix);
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

struct advice check_host(const struct survey *survey)
{
	const char *cause = "as when the host's NMI watchdog or perf uses the rest";

	for (unsigned int i = 0; survey->info && i < survey->info->nr_core_types; i++) {
		const struct pmcpin_core_info *core = &survey->info->cores[i];
		uint32_t general = core->general & ~core->general_withheld;

		if (is_limited(core))
			return WITH_FIX(ADVICE("only %u of %s count at once, %s", nr_backed(core),
					       counter_ranges(general, core->fixed_displaced).text,
					       cause),
					"on the host, run %s and end its pinned perf events",
					WATCHDOG_OFF);
	}
	return NOT_SHOWN;
}

static long cpuinfo_number(const char *key)
{
	AUTO_FREE char *text = node_field("/proc/cpuinfo", key);

	return text ? strtol(text, NULL, 10) : -1;
}

static bool is_zen(void)
{
	AUTO_FREE char *vendor = node_field("/proc/cpuinfo", "vendor_id");

	return vendor && (!strcmp(vendor, "AuthenticAMD") || !strcmp(vendor, "HygonGenuine")) &&
	       cpuinfo_number("cpu family") >= 0x17;
}

static struct advice check_speclockmap(const struct survey *survey)
{
	struct cpus speculating;

	if (!is_zen())
		return NOT_SHOWN;
	if (!survey->info || !probe_lock_speculation(&survey->measured, &speculating))
		return UNKNOWN("only counting on CPU %s would show whether SpecLockMap is on",
			       LIST(survey->measured));
	if (!cpus_count(&speculating))
		return OK("CPU %s does not speculate past locks", LIST(survey->measured));
	return WITH_FIX(ADVICE("lock speculation (SpecLockMap) is on for CPU %s, %s",
			       LIST(speculating),
			       "so retired events overcount after locked instructions"),
			"%swrmsr -a 0xc0011020 $(($(rdmsr -c 0xc0011020) | 1 << 54))",
			node_is_guest() > 0 ? "on the host: " : "");
}

/* Family 0x19 has Zen 3 and Zen 4; see bsp_init_amd(). */
static struct advice check_erratum(const struct survey *survey UNUSED)
{
	long family = cpuinfo_number("cpu family"), model = cpuinfo_number("model");

	if (!is_zen())
		return NOT_SHOWN;
	if (family > 0x19 || (family == 0x19 && (model >> 4 == 1 || model >= 0x60)))
		return OK("erratum 1292 is not known from Zen 4 on");
	return WITH_FIX(ADVICE("by erratum 1292, Zen 1 to 3 may overcount %s",
			       "retired instructions, ops, branches and returns"),
			"compare the minimum of several runs, or count on Zen 4 or later");
}

static struct advice check_smt(const struct survey *survey)
{
	struct cpus sharing = { 0 };

	for (int cpu = -1; cpus_step(&survey->measured, &cpu);) {
		struct cpus core = node_cpus(PATH(SYS_SIBLINGS, cpu));

		if (!cpus_count(&core))
			return UNKNOWN("sysfs does not show the siblings of CPU %d", cpu);
		if (cpus_count(&core) > 1)
			sharing = cpus_either(&sharing, &core);
	}
	if (!cpus_count(&sharing))
		return OK("no sibling thread is online beside CPU %s", LIST(survey->measured));
	return WITH_FIX(ADVICE("CPUs %s are threads that share cores", LIST(sharing)),
			"echo off >" SYS_CPU "/smt/control");
}

static struct advice check_isolation(const struct survey *survey)
{
	struct cpus isolated = isolated_cpus(), rest = cpus_without(&survey->to_isolate, &isolated);

	if (cpus_count(&rest))
		return WITH_FIX(ADVICE("the scheduler puts other tasks on CPU %s", LIST(rest)),
				"boot with isolcpus=managed_irq,domain,%s",
				LIST(survey->to_isolate));
	return OK("CPU %s is isolated", LIST(survey->to_isolate));
}

static struct advice check_nohz_full(const struct survey *survey)
{
	struct cpus tickless = node_cpus(SYS_CPU "/nohz_full");
	struct cpus rest = cpus_without(&survey->to_isolate, &tickless);
	const char *kernel = node_has(SYS_CPU "/nohz_full") ? "" : " a CONFIG_NO_HZ_FULL kernel";

	if (cpus_count(&rest))
		return WITH_FIX(ADVICE("the timer tick interrupts CPU %s", LIST(rest)),
				"boot%s with nohz_full=%s", kernel, LIST(survey->to_isolate));
	return OK("the tick stops on CPU %s", LIST(survey->to_isolate));
}

/* One that has never come is left out, and so is one that will move when it next comes. */
static bool interrupts(int irq, const struct cpus *cpus)
{
	AUTO_FREE char *counts = node_line(PATH("/sys/kernel/irq/%d/per_cpu_count", irq));
	struct cpus targets = node_cpus(PATH(IRQ_AFFINITY, irq));
	struct cpus effective = node_cpus(PATH(IRQ_EFFECTIVE, irq));

	if (node_has(PATH(IRQ_EFFECTIVE, irq)))
		targets = cpus_both(&targets, &effective);
	targets = cpus_both(&targets, cpus);
	return cpus_count(&targets) && (!counts || counts[strspn(counts, "0,")]);
}

/* The timer's cannot be moved, nor can a managed one, whose file newer kernels make read-only. */
static bool is_movable(int irq)
{
	AUTO_FREE char *path = node_path(PATH(IRQ_AFFINITY, irq));
	struct stat file;

	return irq && !stat(path, &file) && file.st_mode & 0200;
}

static struct advice check_irqs(const struct survey *survey)
{
	int *irqs = node_numbers("/proc/irq");
	AUTO_FREE char *numbers = NULL;
	AUTO_FREE char *movable = NULL;
	struct advice found;
	unsigned int nr = 0;

	if (!irqs)
		return UNKNOWN("/proc/irq cannot be read");
	for (int *irq = irqs; *irq >= 0; irq++) {
		if (!interrupts(*irq, &survey->to_isolate))
			continue;
		if (nr++ < MAX_NAMED)
			append(&numbers, ", ", "%d", *irq);
		if (is_movable(*irq))
			append(&movable, " ", "%d", *irq);
	}
	free(irqs);
	if (!nr)
		return OK("no device interrupts CPU %s", LIST(survey->to_isolate));
	if (nr > MAX_NAMED)
		append(&numbers, " ", "and %u more", nr - MAX_NAMED);
	found = ADVICE("CPU %s takes IRQ %s", LIST(survey->to_isolate), numbers);
	if (!movable)
		return WITH_FIX(found, "boot with isolcpus=managed_irq, or measure on other CPUs");
	return WITH_FIX(found, "stop irqbalance, then: for n in %s; do echo %s >%s; done", movable,
			LIST(survey->housekeeping), "/proc/irq/$n/smp_affinity_list");
}

static struct advice check_governor(const struct survey *survey)
{
	AUTO_FREE char *first = NULL;
	struct cpus varying = { 0 };

	for (int cpu = -1; cpus_step(&survey->measured, &cpu);) {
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
		return OK("it holds the frequency of CPU %s", LIST(survey->measured));
	return WITH_FIX(ADVICE("%s varies the frequency of CPU %s", first, LIST(varying)),
			"cpupower -c %s frequency-set -g performance", LIST(varying));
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
	bool needs_second_cpu;
} topics[] = {
	{ "module", check_module, false },
	{ "permissions", check_permissions, false },
	{ "watchdog", check_watchdog, false },
	{ "perf", check_perf, false },
	{ "msr", check_msr, false },
	{ "rdpmc", check_rdpmc, false },
	{ "lockdown", check_lockdown, false },
	{ "hypervisor", check_hypervisor, false },
	{ "host", check_host, false },
	{ "speclockmap", check_speclockmap, false },
	{ "erratum", check_erratum, false },
	{ "smt", check_smt, false },
	{ "isolation", check_isolation, true },
	{ "nohz_full", check_nohz_full, true },
	{ "irq", check_irqs, true },
	{ "governor", check_governor, false },
	{ "turbo", check_turbo, false },
};

struct cpus default_measuring_cpus(void)
{
	struct cpus online = node_cpus(SYS_CPU "/online"), chosen = quiet_cpus();
	struct sharing sharing = find_sharing();
	int last = 0;

	if (cpus_count(&sharing.held) && cpus_count(&sharing.perfs))
		return sharing.held;
	chosen = cpus_both(&chosen, &online);
	if (cpus_count(&chosen))
		return chosen;
	for (int cpu = -1; cpus_step(&online, &cpu);)
		last = cpu;
	chosen = node_cpus(PATH(SYS_SIBLINGS, last));
	cpus_add(&chosen, last);
	return chosen;
}

void advise(const struct cpus *cpus, const struct pmcpin_info *info,
	    void (*show)(const struct advice *advice, void *data), void *data)
{
	struct cpus online = node_cpus(SYS_CPU "/online");
	struct survey survey = { .info = info, .holders = find_holders(), .measured = *cpus };
	struct sharing sharing = find_sharing();

	survey.housekeeping = cpus_without(&sharing.perfs, cpus);
	if (!cpus_count(&survey.housekeeping))
		survey.housekeeping = cpus_without(&online, cpus);
	if (!cpus_count(&survey.housekeeping))
		cpus_add(&survey.housekeeping, cpus_next(cpus, -1));
	survey.to_isolate = cpus_without(cpus, &survey.housekeeping);

	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		struct advice advice;

		if (topics[i].needs_second_cpu && !cpus_count(&survey.to_isolate))
			advice = WITH_FIX(ADVICE("the only CPU must also do the kernel's work"),
					  "measure on a node with two CPUs or more");
		else
			advice = topics[i].check(&survey);
		advice.topic = topics[i].name;
		if (advice.status)
			show(&advice, data);
		free_advice(&advice);
	}
	free_holders(&survey.holders);
}
