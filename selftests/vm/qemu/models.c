// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU of each CPU.
 */
#include "qemu/osdep.h"
#include "model.h"

#define INTEL .vendor = &pmu_intel, .full_width_writes = true
#define ZEN   .vendor = &pmu_amd, .general = 0x3f

/* The valid bits are those of Linux's intel_*_extra_regs[]. */
#define AUX_BITS(offcore_0, offcore_1, ...)        \
	.aux_bits = { [PMU_OFFCORE_0] = offcore_0, \
		      [PMU_OFFCORE_1] = offcore_1, \
		      [PMU_LD_LAT] = 0xffff,       \
		      __VA_ARGS__ }

#define SKYLAKE                                                              \
	.vendor = &pmu_intel, .version = 4, .general = 0xf, .fixed = 0x7,    \
	.encodings = { pmu_architectural, pmu_skylake_common, pmu_skylake }, \
	AUX_BITS(0x3fffff8fff, 0x3fffff8fff, [PMU_FRONTEND] = 0x7fff17)

#define SKYLAKE_SAMPLING .lbr = LBR_FORMAT_5, .pebs_format = 3, .distribution = &pebs_skylake
#define SAMPLING(format, core) \
	.lbr = LBR_ARCHITECTURAL, .pebs_format = format, .distribution = &(core)

#define GOLDEN_COVE                                                          \
	INTEL, .version = 5, .general = 0xff, .fixed = 0xf, .metrics = true, \
		SAMPLING(4, pebs_golden_cove), .pebs_avoids_pmc0 = true,     \
		.encodings = { pmu_architectural, pmu_golden_cove },         \
		AUX_BITS(0x3fffffffff, 0x3fffffffff, [PMU_FRONTEND] = 0x7fff1f)

static const struct pmu_model models[] = {
	{ .name = "none" },
	{ .name = "hollow", .hollow = true },
	{ .name = "skylake", SKYLAKE, SKYLAKE_SAMPLING, .full_width_writes = true },
	{ .name = "skylake-tfa",
	  SKYLAKE,
	  SKYLAKE_SAMPLING,
	  .full_width_writes = true,
	  .tsx_force_abort = true,
	  .absent = BIT(3) /* cache references */ },
	{ .name = "narrow", SKYLAKE, SKYLAKE_SAMPLING },
	{ .name = "dead", SKYLAKE, .full_width_writes = true, .dead = true },
	{ .name = "dead-fixed", SKYLAKE, .full_width_writes = true, .dead_fixed = true },
	{ .name = "crowded",
	  SKYLAKE,
	  .pebs_format = 3,
	  .distribution = &pebs_skylake,
	  .full_width_writes = true,
	  .crowded = true },
	{ .name = "zen2", ZEN, .version = 1, .encodings = { pmu_zen } },
	{ .name = "zen4",
	  ZEN,
	  .version = 2,
	  .encodings = { pmu_zen, pmu_zen4 },
	  .lbr = LBR_AMD_V2 },
	{ .name = "sapphirerapids", GOLDEN_COVE },
	{ .name = "alderlake", GOLDEN_COVE, .core_type = 0x40000001, .other_type = "gracemont" },
	{
		.name = "haswell",
		INTEL,
		.version = 3,
		.general = 0xf,
		.fixed = 0x7,
		.encodings = { pmu_architectural, pmu_skylake_common, pmu_haswell },
		.lbr = LBR_FORMAT_4,
		.pebs_format = 2,
		.distribution = &pebs_haswell,
		AUX_BITS(0x3fffff8fff, 0x3fffff8fff),
	},
	{
		/* With SMT off. LIKWID's issues 59 and 517 have the erratum. */
		.name = "broadwell",
		INTEL,
		.version = 3,
		.general = 0xff,
		.fixed = 0x7,
		.needs_os = 0xf0,
		.encodings = { pmu_architectural, pmu_skylake_common, pmu_broadwell },
		.lbr = LBR_FORMAT_4,
		.pebs_format = 2,
		.distribution = &pebs_broadwell,
		AUX_BITS(0x3fffff8fff, 0x3fffff8fff),
	},
	{
		.name = "lunarlake",
		INTEL,
		.version = 6,
		.general = 0x3ff,
		.fixed = 0xf,
		.metrics = true,
		.encodings = { pmu_architectural, pmu_lion_cove_branches, pmu_lion_cove },
		SAMPLING(6, pebs_lion_cove),
		.lion_cove_sources = true,
		AUX_BITS(0xfffffffffff, 0xfffffffffff, [PMU_FRONTEND] = 0x7fff1f),
		.core_type = 0x40000003,
		.other_type = "skymont",
	},
	{
		.name = "gracemont",
		INTEL,
		.version = 5,
		.general = 0x3f,
		.fixed = 0x7,
		.encodings = { pmu_architectural, pmu_atom, pmu_gracemont },
		SAMPLING(4, pebs_gracemont),
		AUX_BITS(0x8003f03fffffffff, 0x3f03fffffffff),
		.core_type = 0x20000001,
		.other_type = "alderlake",
	},
	{
		.name = "skymont",
		INTEL,
		.version = 6,
		.general = 0xff,
		.fixed = 0x77,
		.encodings = { pmu_architectural, pmu_atom, pmu_skymont },
		SAMPLING(6, pebs_skymont),
		AUX_BITS(0x800ff3ffffffffff,
			 0xff3ffffffffff, [PMU_SNOOP_0] = UINT64_MAX, [PMU_SNOOP_1] = UINT64_MAX),
		.core_type = 0x20000003,
		.other_type = "lunarlake",
	},
	{
		.name = "perfmon6",
		INTEL,
		.version = 6,
		.general = 0x3df,
		.fixed = 0x77,
		.encodings = { pmu_architectural, pmu_lion_cove_branches, pmu_future },
		.user_disable = true,
		.auto_reload = true,
	},
};

/* Returns NULL if there is no such model. */
const struct pmu_model *pmu_find_model(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		if (!strcmp(models[i].name, name))
			return &models[i];
	}
	return NULL;
}
