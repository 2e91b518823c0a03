// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "data/machine.h"
#include "core_types.h"
#include "identity.h"
#include "sharing.h"
#include "sysroot.h"
#include "util/text.h"
#include "userlib/core/error.h"

#define CPUINFO "/proc/cpuinfo"
#define DMI	"/sys/class/dmi/id/"

static const struct {
	const char *path, *field; /* without a field, the first line */
} fact_files[NR_FACTS] = {
	[CPU_NAME] = { CPUINFO, "model name" },
	[CPU_VENDOR] = { CPUINFO, "vendor_id" },
	[CPU_FAMILY] = { CPUINFO, "cpu family" },
	[CPU_MODEL] = { CPUINFO, "model" },
	[CPU_STEPPING] = { CPUINFO, "stepping" },
	[CPU_MICROCODE] = { CPUINFO, "microcode" },
	[CPU_ONLINE] = { SYS_CPU "/online", NULL },
	[DMI_VENDOR] = { DMI "sys_vendor", NULL },
	[DMI_PRODUCT] = { DMI "product_name", NULL },
	[DMI_FIRMWARE] = { DMI "bios_version", NULL },
	[KERNEL_RELEASE] = { "/proc/sys/kernel/osrelease", NULL },
	[KERNEL_BUILD] = { "/proc/sys/kernel/version", NULL },
	[MODULE_VERSION] = { "/sys/module/pmcpin/version", NULL },
	[MODULE_SOURCE] = { "/sys/module/pmcpin/srcversion", NULL },
};

/* A list of these ends with zeros. */
struct feature {
	uint64_t bit;
	const char *name;
};

static const struct feature pmu_features[] = {
	{ PMCPIN_FEATURE_GLOBAL_CONTROL, "global-control" },
	{ PMCPIN_FEATURE_FULL_WIDTH, "full-width" },
	{ PMCPIN_FEATURE_HYPERVISOR, "hypervisor" },
	{ PMCPIN_FEATURE_STARVES_PERF, "starves-perf" },
	{ PMCPIN_FEATURE_HOLDS_CPUS, "holds-cpus" },
	{},
};

static const struct feature core_traits[] = {
	{ PMCPIN_CORE_TOPDOWN_1, "topdown-1" },
	{ PMCPIN_CORE_TOPDOWN_2, "topdown-2" },
	{ PMCPIN_CORE_PAIRS, "pairs" },
	{ PMCPIN_CORE_AUX, "aux" },
	{ PMCPIN_CORE_TSX, "tsx-takes-pmc3" },
	{ PMCPIN_CORE_SIBLING, "sibling-erratum" },
	{},
};

static const struct feature branch_details[] = {
	{ PMCPIN_LBR_PREDICTIONS, "predictions" },
	{ PMCPIN_LBR_CYCLES, "cycles" },
	{},
};

/* Read the facts of a shape that are still unknown. */
static void read_facts(struct machine *machine, const struct fact_member *shape)
{
	for (const struct fact_member *member = shape; member->key; member++) {
		const char *path = fact_files[member->fact].path,
			   *field = fact_files[member->fact].field;

		if (!machine->facts[member->fact])
			machine->facts[member->fact] =
				field ? node_field(path, field) : node_line(path);
	}
}

int node_is_guest(void)
{
	AUTO_FREE char *flags = node_field(CPUINFO, "flags");
	AUTO_FREE char *spaced = format_text(" %s ", flags ?: "");

	return flags ? !!strstr(spaced, " hypervisor ") : -1;
}

/* The library names these. */
#define BRANCH_FILTERS NULL

/* The module lists what the CPU can do. Any stack can do without history. */
static uint32_t branch_filters(const struct pmcpin_lbr_info *lbr)
{
	return lbr->filters ? lbr->filters | PMCPIN_BRANCHES_NO_HISTORY : 0;
}

/* The caller frees the result. A newer module may have bits that have no name here. */
static char *feature_name(const struct feature *features, uint64_t bit)
{
	if (features == BRANCH_FILTERS && pmcpin_branches_name(bit))
		return format_text("%s", pmcpin_branches_name(bit));
	for (; features && features->bit; features++)
		if (features->bit == bit)
			return format_text("%s", features->name);
	return format_text("0x%" PRIx64, bit);
}

/* The caller frees the result, which is NULL unless the CPU is hybrid and sysfs tells. */
static char *list_cpus_of(uint32_t type)
{
	struct cpus cpus = cpus_of_type(type);

	return type && cpus_count(&cpus) ? must(strdup(cpus_format(&cpus).text)) : NULL;
}

void print_fact(const char *label, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	AUTO_FREE char *shown = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = vformat_text(format, arguments);
	va_end(arguments);
	shown = printable(text);
	printf("%-12s%s\n", label, shown);
}

static void print_counters(const char *label, uint32_t general, uint32_t fixed, unsigned int width)
{
	if (general || fixed)
		print_fact(label, "%s, %u bits wide", counter_ranges(general, fixed).text, width);
	else
		print_fact(label, "none");
}

static void print_features(const char *label, const struct feature *features, uint64_t bits)
{
	AUTO_FREE char *names = NULL;

	for (; bits; bits &= bits - 1) {
		AUTO_FREE char *name = feature_name(features, bits & -bits);

		append(&names, ", ", "%s", name);
	}
	print_fact(label, "%s", names ?: "none");
}

static void print_core(const struct pmcpin_core_info *core)
{
	AUTO_FREE char *cpus = list_cpus_of(core->type);

	if (core->type)
		print_fact("Core type:", "%s, on CPU %s", type_name(core->type), cpus ?: "unknown");
	print_counters("General:", core->general, 0, core->general_width);
	print_counters("Fixed:", 0, core->fixed, core->fixed_width);
	print_fact("Withheld:", "%s",
		   counter_ranges(core->general_withheld, core->fixed_withheld).text);
	print_features("Traits:", core_traits, core->features);
}

/* NULL if branches can be recorded. */
static const char *why_no_branches(const struct pmcpin_lbr_info *lbr)
{
	if (lbr->reason)
		return pmcpin_refusal_sentence(lbr->reason);
	return lbr->kind ? NULL : "the module is too old to record them; upgrade it";
}

static const char *lbr_name(const struct pmcpin_lbr_info *lbr)
{
	if (lbr->kind == PMCPIN_LBR_LEGACY)
		return "legacy";
	if (lbr->kind == PMCPIN_LBR_ARCHITECTURAL)
		return "architectural";
	return lbr->kind == PMCPIN_LBR_AMD_V2 ? "amd-v2" : "unknown";
}

static void print_lbr(const struct pmcpin_lbr_info *lbr)
{
	AUTO_FREE char *registers = NULL;

	if (why_no_branches(lbr)) {
		print_fact("Branches:", "%s", why_no_branches(lbr));
		return;
	}
	if (lbr->kind == PMCPIN_LBR_LEGACY)
		print_fact("Branches:", "legacy LBR, %u deep, format %u", lbr->depth, lbr->format);
	else
		print_fact("Branches:", "%s LBR, %u deep", lbr_name(lbr), lbr->depth);
	print_features("  Filters:", BRANCH_FILTERS, branch_filters(lbr));
	print_features("  Details:", branch_details, lbr->features);
	if (lbr->tos_msr)
		append(&registers, "", "TOS %#x", lbr->tos_msr);
	append(&registers, ", ", "FROM %#x, TO %#x", lbr->from_msr, lbr->to_msr);
	if (lbr->info_msr)
		append(&registers, ", ", "INFO %#x", lbr->info_msr);
	print_fact("  MSRs:", "%s, stride %u", registers, lbr->msr_stride);
}

/* NULL if counters can sample. */
static const char *why_no_sampling(const struct pmcpin_pebs_info *pebs)
{
	if (pebs->reason)
		return pmcpin_refusal_sentence(pebs->reason);
	return pebs->max_counters ? NULL : "the module is too old to sample; upgrade it";
}

static void print_sampling(const struct pmcpin_info *info)
{
	const struct pmcpin_pebs_info *pebs = &info->pebs;

	if (why_no_sampling(pebs)) {
		print_fact("Sampling:", "%s", why_no_sampling(pebs));
		return;
	}
	print_fact("Sampling:", "PEBS format %u, periods from %u%s", pebs->format, pebs->min_period,
		   pebs->max_counters == 1 ? ", one event at a time" : "");
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		const struct pmcpin_core_info *core = &info->cores[i];

		print_fact(i ? "" : "  Counters:", "%s%s%s",
			   counter_ranges(core->general_sampling, core->fixed_sampling).text,
			   core->type ? " of " : "", type_name(core->type) ?: "");
	}
}

static void print_pmu(const struct pmcpin_info *info)
{
	if (info->vendor == PMCPIN_VENDOR_AMD)
		print_fact("PMU:", "AMD%s", info->pmu_version >= 2 ? " PerfMonV2" : "");
	else
		print_fact("PMU:", "Intel perfmon version %u", info->pmu_version);
	print_features("Features:", pmu_features, info->features);
	for (unsigned int i = 0; i < info->nr_core_types; i++)
		print_core(&info->cores[i]);
	print_lbr(&info->lbr);
	print_sampling(info);
}

static void print_sharing(void)
{
	struct sharing sharing = find_sharing();

	if (sharing.by_cpu) {
		print_fact("  Held:", "%s, for pmcpin alone", cpus_format(&sharing.held).text);
		print_fact("  perf's:", "%s", cpus_format(&sharing.perfs).text);
	}
	if (cpus_count(&sharing.counted))
		print_fact("  Counted:", "%s, by whole-CPU sets",
			   cpus_format(&sharing.counted).text);
}

void print_identity(const struct pmcpin_info *info)
{
	struct machine machine = {};
	char **facts = machine.facts;

	read_facts(&machine, info_shape);
	for (enum fact i = 0; i < NR_FACTS; i++)
		facts[i] = facts[i] ?: format_text("unknown");

	print_fact("CPU:", "%s", facts[CPU_NAME]);
	print_fact("", "%s family %s, model %s, stepping %s, microcode %s", facts[CPU_VENDOR],
		   facts[CPU_FAMILY], facts[CPU_MODEL], facts[CPU_STEPPING], facts[CPU_MICROCODE]);
	print_fact("Online:", "%s", facts[CPU_ONLINE]);
	print_sharing();
	if (node_has(DMI))
		print_fact("Machine:", "%s %s, firmware %s", facts[DMI_VENDOR], facts[DMI_PRODUCT],
			   facts[DMI_FIRMWARE]);
	print_fact("Kernel:", "%s %s", facts[KERNEL_RELEASE], facts[KERNEL_BUILD]);
	if (node_has("/sys/module/pmcpin"))
		print_fact("Module:", "%s, srcversion %s", facts[MODULE_VERSION],
			   facts[MODULE_SOURCE]);
	else
		print_fact("Module:", "not loaded");
	print_fact("Library:", "%s", pmcpin_version());
	if (info)
		print_pmu(info);
	free_machine(&machine);
}

static const char *vendor_name(const struct pmcpin_info *info)
{
	return info->vendor == PMCPIN_VENDOR_AMD ? "amd" : "intel";
}

static void put_features(struct json_object *array, const struct feature *features, uint64_t bits)
{
	for (; bits; bits &= bits - 1) {
		AUTO_FREE char *name = feature_name(features, bits & -bits);

		put_text(array, NULL, name);
	}
}

static void put_msr(struct json_object *object, const char *key, uint32_t msr)
{
	if (msr)
		put_hex(object, key, msr);
	else
		put_text(object, key, NULL);
}

static void put_lbr(struct json_object *object, const struct pmcpin_lbr_info *lbr)
{
	put_text(object, "unavailable", why_no_branches(lbr));
	if (why_no_branches(lbr))
		return;
	put_text(object, "kind", lbr_name(lbr));
	put_number(object, "depth", lbr->depth);
	put_optional(object, "format", lbr->kind == PMCPIN_LBR_LEGACY, lbr->format);
	put_features(put_array(object, "filters"), BRANCH_FILTERS, branch_filters(lbr));
	put_features(put_array(object, "details"), branch_details, lbr->features);
	put_msr(object, "tos_msr", lbr->tos_msr);
	put_msr(object, "from_msr", lbr->from_msr);
	put_msr(object, "to_msr", lbr->to_msr);
	put_msr(object, "info_msr", lbr->info_msr);
	put_number(object, "msr_stride", lbr->msr_stride);
}

static void put_sampling(struct json_object *object, const struct pmcpin_pebs_info *pebs)
{
	put_text(object, "unavailable", why_no_sampling(pebs));
	if (why_no_sampling(pebs))
		return;
	put_number(object, "format", pebs->format);
	put_number(object, "min_period", pebs->min_period);
	put_number(object, "max_events", pebs->max_counters);
}

static void put_pmu(struct json_object *pmu, const struct pmcpin_info *info)
{
	struct json_object *array;

	put_text(pmu, "vendor", vendor_name(info));
	put_number(pmu, "version", info->pmu_version);
	put_features(put_array(pmu, "features"), pmu_features, info->features);
	array = put_array(pmu, "cores");
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		const struct pmcpin_core_info *core = &info->cores[i];
		struct json_object *object = put_object(array, NULL);
		AUTO_FREE char *cpus = list_cpus_of(core->type);

		put_number(object, "type", core->type);
		put_text(object, "name", type_name(core->type));
		put_text(object, "cpus", cpus);
		put_counters(object, "general", core->general, 0);
		put_number(object, "general_width", core->general_width);
		put_counters(object, "fixed", 0, core->fixed);
		put_number(object, "fixed_width", core->fixed_width);
		put_counters(object, "withheld", core->general_withheld, core->fixed_withheld);
		put_hex(object, "config_bits", core->config_bits);
		put_features(put_array(object, "traits"), core_traits, core->features);
		put_counters(object, "sampling", core->general_sampling, core->fixed_sampling);
	}
	put_lbr(put_object(pmu, "branches"), &info->lbr);
	put_sampling(put_object(pmu, "sampling"), &info->pebs);
}

/* Complete the machine from the files of this node, add it to the document, and free it. */
static void put_node(struct json_object *document, struct machine *machine,
		     const struct fact_member *shape)
{
	read_facts(machine, shape);
	put_machine(document, machine, shape);
	free_machine(machine);
}

static void put_cpus(struct json_object *document, const char *key, const struct cpus *cpus)
{
	put_text(json_object_object_get(document, "cpu"), key,
		 cpus_count(cpus) ? cpus_format(cpus).text : NULL);
}

void put_identity(struct json_object *document, const struct pmcpin_info *info)
{
	struct sharing sharing = find_sharing();

	put_node(document, &(struct machine){}, info_shape);
	put_cpus(document, "held", &sharing.held);
	put_cpus(document, "left_to_perf", &sharing.perfs);
	put_cpus(document, "counted", &sharing.counted);
	put_text(put_object(document, "library"), "version", pmcpin_version());
	if (info)
		put_pmu(put_object(document, "pmu"), info);
	else
		put_text(document, "pmu", NULL);
}

void put_origin(struct json_object *document, const struct pmcpin_cpu *cpu)
{
	const struct pmcpin_info *info = pmcpin_cpu_info(cpu);
	struct machine machine = {};
	struct sharing sharing = find_sharing();
	struct utsname system;

	uname(&system);
	machine.facts[HOST_NAME] = format_text("%s", system.nodename);
	machine.facts[KERNEL_RELEASE] = format_text("%s", system.release);
	machine.facts[HYPERVISOR] =
		format_text(info->features & PMCPIN_FEATURE_HYPERVISOR ? "true" : "false");
	machine.facts[CPU_VENDOR] = format_text("%s", vendor_name(info));
	machine.facts[CPU_FAMILY] = format_text("%u", info->family);
	machine.facts[CPU_MODEL] = format_text("%u", info->model);
	machine.facts[CPU_STEPPING] = format_text("%u", info->stepping);
	put_node(document, &machine, result_shape);
	put_text(json_object_object_get(document, "cpu"), "table", pmcpin_cpu_table(cpu));
	put_cpus(document, "held", &sharing.held);
}

void put_command(struct json_object *document, char *const *command, time_t date)
{
	struct json_object *array = put_array(document, "command");
	char text[32];

	for (; *command; command++)
		put_text(array, NULL, *command);
	strftime(text, sizeof(text), "%FT%TZ", gmtime(&date));
	put_text(document, "date", text);
	put_text(document, "pmcpin", pmcpin_version());
}
