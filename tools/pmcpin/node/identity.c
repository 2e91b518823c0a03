// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>

#include "core_types.h"
#include "identity.h"
#include "sysroot.h"
#include "util/text.h"
#include "util/words.h"
#include "userlib/core/refusal.h"

#define CPUINFO "/proc/cpuinfo"
#define DMI	"/sys/class/dmi/id/"

enum fact {
	CPU_NAME,
	CPU_VENDOR,
	CPU_FAMILY,
	CPU_MODEL,
	CPU_STEPPING,
	CPU_MICROCODE,
	CPU_ONLINE,
	MACHINE_VENDOR,
	MACHINE_PRODUCT,
	MACHINE_FIRMWARE,
	KERNEL_RELEASE,
	KERNEL_BUILD,
	MODULE_VERSION,
	MODULE_SOURCE,
	NR_FACTS
};

static const struct source {
	const char *object, *key; /* in JSON */
	const char *path, *field; /* without a field, the first line */
	bool is_number;
} sources[NR_FACTS] = {
	[CPU_NAME] = { "cpu", "name", CPUINFO, "model name", false },
	[CPU_VENDOR] = { "cpu", "vendor", CPUINFO, "vendor_id", false },
	[CPU_FAMILY] = { "cpu", "family", CPUINFO, "cpu family", true },
	[CPU_MODEL] = { "cpu", "model", CPUINFO, "model", true },
	[CPU_STEPPING] = { "cpu", "stepping", CPUINFO, "stepping", true },
	[CPU_MICROCODE] = { "cpu", "microcode", CPUINFO, "microcode", false },
	[CPU_ONLINE] = { "cpu", "online", SYS_CPU "/online", NULL, false },
	[MACHINE_VENDOR] = { "machine", "vendor", DMI "sys_vendor", NULL, false },
	[MACHINE_PRODUCT] = { "machine", "product", DMI "product_name", NULL, false },
	[MACHINE_FIRMWARE] = { "machine", "firmware", DMI "bios_version", NULL, false },
	[KERNEL_RELEASE] = { "kernel", "release", "/proc/sys/kernel/osrelease", NULL, false },
	[KERNEL_BUILD] = { "kernel", "build", "/proc/sys/kernel/version", NULL, false },
	[MODULE_VERSION] = { "module", "version", "/sys/module/pmcpin/version", NULL, false },
	[MODULE_SOURCE] = { "module", "srcversion", "/sys/module/pmcpin/srcversion", NULL, false },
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

static char *read_fact(enum fact fact)
{
	const struct source *source = &sources[fact];

	return source->field ? node_field(source->path, source->field) : node_line(source->path);
}

int node_is_guest(void)
{
	AUTO_FREE char *flags = node_field(CPUINFO, "flags");
	AUTO_FREE char *spaced = format_text(" %s ", flags ?: "");

	return flags ? !!strstr(spaced, " hypervisor ") : -1;
}

/* The library names these. */
#define BRANCH_FILTERS NULL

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

/* Likewise. It is NULL unless the CPU is hybrid and sysfs tells. */
static char *list_cpus_of(uint32_t type)
{
	struct cpus cpus = cpus_of_type(type);

	return type && cpus_count(&cpus) ? must(strdup(cpus_format(&cpus).text)) : NULL;
}

void print_fact(const char *label, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;
	char *shown;

	va_start(arguments, format);
	text = vformat_text(format, arguments);
	va_end(arguments);
	shown = printable(text);
	printf("%-12s%s\n", label, shown);
	free(shown);
}

static void print_counters(const char *label, uint32_t general, uint32_t fixed, unsigned int width)
{
	AUTO_FREE char *names = counter_ranges(general, fixed);

	if (general || fixed)
		print_fact(label, "%s, %u bits wide", names, width);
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
	AUTO_FREE char *withheld = counter_ranges(core->general_withheld, core->fixed_withheld);
	AUTO_FREE char *cpus = list_cpus_of(core->type);

	if (core->type)
		print_fact("Core type:", "%s, on CPU %s", type_name(core->type), cpus ?: "unknown");
	print_counters("General:", core->general, 0, core->general_width);
	print_counters("Fixed:", 0, core->fixed, core->fixed_width);
	print_fact("Withheld:", "%s", withheld);
	print_features("Traits:", core_traits, core->features);
}

/* NULL if branches can be recorded. */
static const char *why_no_branches(const struct pmcpin_lbr_info *lbr)
{
	if (lbr->reason)
		return pmcpin_refusal_sentence(lbr->reason);
	return lbr->kind ? NULL : "the module is too old to record them; upgrade it";
}

static const char *stack_kind(const struct pmcpin_lbr_info *lbr)
{
	if (lbr->kind == PMCPIN_LBR_LEGACY)
		return "legacy";
	if (lbr->kind == PMCPIN_LBR_ARCHITECTURAL)
		return "architectural";
	return lbr->kind == PMCPIN_LBR_AMD_V2 ? "amd-v2" : "unknown";
}

static void print_branch_stack(const struct pmcpin_lbr_info *lbr)
{
	AUTO_FREE char *kind = NULL;
	AUTO_FREE char *registers = NULL;

	if (why_no_branches(lbr)) {
		print_fact("Branches:", "%s", why_no_branches(lbr));
		return;
	}
	append(&kind, "", "%s LBR, %u deep", stack_kind(lbr), lbr->depth);
	if (lbr->kind == PMCPIN_LBR_LEGACY)
		append(&kind, ", ", "format %u", lbr->format);
	print_fact("Branches:", "%s", kind);
	print_features("  Filters:", BRANCH_FILTERS, lbr->filters);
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
		AUTO_FREE char *names =
			counter_ranges(core->general_sampling, core->fixed_sampling);

		print_fact(i ? "" : "  Counters:", "%s%s%s", names, core->type ? " of " : "",
			   type_name(core->type) ?: "");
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
	print_branch_stack(&info->lbr);
	print_sampling(info);
}

void print_identity(const struct pmcpin_info *info)
{
	char *facts[NR_FACTS];

	for (enum fact i = 0; i < NR_FACTS; i++)
		facts[i] = read_fact(i) ?: format_text("unknown");

	print_fact("CPU:", "%s", facts[CPU_NAME]);
	print_fact("", "%s family %s, model %s, stepping %s, microcode %s", facts[CPU_VENDOR],
		   facts[CPU_FAMILY], facts[CPU_MODEL], facts[CPU_STEPPING], facts[CPU_MICROCODE]);
	print_fact("Online:", "%s", facts[CPU_ONLINE]);
	if (node_has(DMI))
		print_fact("Machine:", "%s %s, firmware %s", facts[MACHINE_VENDOR],
			   facts[MACHINE_PRODUCT], facts[MACHINE_FIRMWARE]);
	print_fact("Kernel:", "%s %s", facts[KERNEL_RELEASE], facts[KERNEL_BUILD]);
	if (node_has("/sys/module/pmcpin"))
		print_fact("Module:", "%s, srcversion %s", facts[MODULE_VERSION],
			   facts[MODULE_SOURCE]);
	else
		print_fact("Module:", "not loaded");
	print_fact("Library:", "%s", pmcpin_version());
	if (info)
		print_pmu(info);

	for (enum fact i = 0; i < NR_FACTS; i++)
		free(facts[i]);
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

static void put_branch_stack(struct json_object *object, const struct pmcpin_lbr_info *lbr)
{
	put_text(object, "unavailable", why_no_branches(lbr));
	if (why_no_branches(lbr))
		return;
	put_text(object, "kind", stack_kind(lbr));
	put_number(object, "depth", lbr->depth);
	put_optional(object, "format", lbr->kind == PMCPIN_LBR_LEGACY, lbr->format);
	put_features(put_array(object, "filters"), BRANCH_FILTERS, lbr->filters);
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
	put_branch_stack(put_object(pmu, "branches"), &info->lbr);
	put_sampling(put_object(pmu, "sampling"), &info->pebs);
}

static void put_fact(struct json_object *document, enum fact fact)
{
	const struct source *source = &sources[fact];
	struct json_object *object = json_object_object_get(document, source->object) ?:
					     put_object(document, source->object);
	AUTO_FREE char *text = read_fact(fact);

	if (!source->is_number)
		put_text(object, source->key, text);
	else
		put_optional(object, source->key, text && isdigit((unsigned char)*text),
			     strtoul(text ?: "", NULL, 10));
}

void put_identity(struct json_object *document, const struct pmcpin_info *info)
{
	for (enum fact i = 0; i < NR_FACTS; i++)
		put_fact(document, i);
	put_text(put_object(document, "library"), "version", pmcpin_version());
	if (info)
		put_pmu(put_object(document, "pmu"), info);
	else
		put_text(document, "pmu", NULL);
}

void put_origin(struct json_object *document, const struct pmcpin_cpu *cpu)
{
	const struct pmcpin_info *info = pmcpin_cpu_info(cpu);
	struct json_object *object;
	struct utsname system;

	uname(&system);
	put_text(document, "host", system.nodename);
	put_text(document, "kernel", system.release);
	put_bool(document, "hypervisor", info->features & PMCPIN_FEATURE_HYPERVISOR);
	object = put_object(document, "cpu");
	put_text(object, "vendor", vendor_name(info));
	put_number(object, "family", info->family);
	put_number(object, "model", info->model);
	put_number(object, "stepping", info->stepping);
	put_fact(document, CPU_NAME);
	put_fact(document, CPU_MICROCODE);
	put_text(object, "table", pmcpin_cpu_table(cpu));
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
