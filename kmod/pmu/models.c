// SPDX-License-Identifier: GPL-2.0
/* One row for each of Intel's models. The facts are those of perf's intel_pmu_init(). */

#include <linux/kernel.h>

#include "models.h"

/* Each also stands for the successors that do not differ from it in these respects. */
/* clang-format off */
static const struct pmcpin_uarch
	nehalem = { .reset_bug = true },
	sandy_bridge = { pmcpin_aux_sandy_bridge, .lbr_depth = 16, .ht_bug = true },
	sandy_bridge_x = { pmcpin_aux_haswell, .lbr_depth = 16, .ht_bug = true },
	haswell = { pmcpin_aux_haswell, .lbr_depth = 16, .lbr_call_stack = true,
		    .lbr_excludes_pt = true, .ht_bug = true, .long_period = true },
	broadwell = { pmcpin_aux_haswell, .lbr_depth = 16, .lbr_call_stack = true,
		      .lbr_excludes_pt = true, .user_only_bug = true, .long_period = true,
		      .round_period = true },
	skylake = { pmcpin_aux_skylake, .lbr_depth = 32, .lbr_call_stack = true,
		    .lbr_excludes_pt = true },
	sunny_cove = { pmcpin_aux_sunny_cove, .pdist = PDIST_ICE_LAKE, .lbr_depth = 32,
		       .lbr_call_stack = true, .topdown_level_1 = true, .single_latency = true },
	golden_cove = { pmcpin_aux_golden_cove, .pdist = PDIST_ONE_COUNTER, .mem_loads_aux = true,
			.cpuid_omits_counters = true },
	redwood_cove = { pmcpin_aux_redwood_cove, .pdist = PDIST_ONE_COUNTER },
	lion_cove = { pmcpin_aux_lion_cove },
	panther_cove = { pmcpin_aux_panther_cove },
	knights_landing = { pmcpin_aux_knights_landing, .atom = true },
	silvermont = { pmcpin_aux_silvermont, .atom = true },
	goldmont = { pmcpin_aux_goldmont, .atom = true, .pdist = PDIST_GOLDMONT, .lbr_depth = 32,
		     .lbr_call_stack = true },
	tremont = { pmcpin_aux_tremont, .atom = true, .pdist = PDIST_TREMONT, .lbr_depth = 32,
		    .lbr_call_stack = true, .single_latency = true },
	gracemont = { pmcpin_aux_gracemont, .atom = true, .pdist = PDIST_ONE_COUNTER },
	crestmont = { pmcpin_aux_crestmont, .atom = true },
	arctic_wolf = { pmcpin_aux_arctic_wolf, .atom = true };
/* clang-format on */

static const struct pmcpin_model models[] = {
	{ 6, 0x1e, "Nehalem", &nehalem },
	{ 6, 0x1f, "Nehalem G", &nehalem },
	{ 6, 0x1a, "Nehalem EP", &nehalem },
	{ 6, 0x2e, "Nehalem EX", &nehalem },
	{ 6, 0x25, "Westmere", &nehalem },
	{ 6, 0x2c, "Westmere EP", &nehalem },
	{ 6, 0x2f, "Westmere EX", &nehalem },
	{ 6, 0x2a, "Sandy Bridge", &sandy_bridge },
	{ 6, 0x3a, "Ivy Bridge", &sandy_bridge },
	{ 6, 0x2d, "Sandy Bridge X", &sandy_bridge_x },
	{ 6, 0x3e, "Ivy Bridge X", &sandy_bridge_x },
	{ 6, 0x3c, "Haswell", &haswell },
	{ 6, 0x3f, "Haswell X", &haswell },
	{ 6, 0x45, "Haswell L", &haswell },
	{ 6, 0x46, "Haswell G", &haswell },
	{ 6, 0x3d, "Broadwell", &broadwell },
	{ 6, 0x47, "Broadwell G", &broadwell },
	{ 6, 0x4f, "Broadwell X", &broadwell },
	{ 6, 0x56, "Broadwell D", &broadwell },
	{ 6, 0x4e, "Skylake L", &skylake },
	{ 6, 0x5e, "Skylake", &skylake },
	{ 6, 0x55, "Skylake X", &skylake },
	{ 6, 0x8e, "Kaby Lake L", &skylake },
	{ 6, 0x9e, "Kaby Lake", &skylake },
	{ 6, 0xa5, "Comet Lake", &skylake },
	{ 6, 0xa6, "Comet Lake L", &skylake },
	{ 6, 0x6a, "Ice Lake X", &sunny_cove },
	{ 6, 0x6c, "Ice Lake D", &sunny_cove },
	{ 6, 0x7d, "Ice Lake", &sunny_cove },
	{ 6, 0x7e, "Ice Lake L", &sunny_cove },
	{ 6, 0x8c, "Tiger Lake L", &sunny_cove },
	{ 6, 0x8d, "Tiger Lake", &sunny_cove },
	{ 6, 0xa7, "Rocket Lake", &sunny_cove },
	{ 6, 0x8f, "Sapphire Rapids", &golden_cove },
	{ 6, 0xcf, "Emerald Rapids", &golden_cove },
	{ 6, 0x97, "Alder Lake", &golden_cove, &gracemont },
	{ 6, 0x9a, "Alder Lake L", &golden_cove, &gracemont },
	{ 6, 0xb7, "Raptor Lake", &golden_cove, &gracemont },
	{ 6, 0xba, "Raptor Lake P", &golden_cove, &gracemont },
	{ 6, 0xbf, "Raptor Lake S", &golden_cove, &gracemont },
	{ 6, 0xad, "Granite Rapids X", &redwood_cove },
	{ 6, 0xae, "Granite Rapids D", &redwood_cove },
	{ 6, 0xaa, "Meteor Lake L", &redwood_cove, &crestmont },
	{ 6, 0xac, "Meteor Lake", &redwood_cove, &crestmont },
	{ 6, 0xb5, "Arrow Lake U", &redwood_cove, &crestmont },
	{ 6, 0xc5, "Arrow Lake H", &lion_cove, &crestmont, .low_power = true },
	{ 6, 0xc6, "Arrow Lake", &lion_cove, &crestmont },
	{ 6, 0xbd, "Lunar Lake", &lion_cove, &crestmont },
	{ 6, 0xcc, "Panther Lake L", &lion_cove, &crestmont },
	{ 6, 0xe5, "Panther Lake R", &lion_cove, &crestmont },
	{ 6, 0xd5, "Wildcat Lake", &lion_cove, &crestmont },
	{ 18, 0x01, "Nova Lake", &panther_cove, &arctic_wolf },
	{ 18, 0x03, "Nova Lake L", &panther_cove, &arctic_wolf },
	{ 19, 0x01, "Diamond Rapids", &panther_cove },
	{ 6, 0x57, "Knights Landing", &knights_landing },
	{ 6, 0x85, "Knights Mill", &knights_landing },
	{ 6, 0x37, "Silvermont", &silvermont },
	{ 6, 0x4a, "Silvermont MID", &silvermont },
	{ 6, 0x4d, "Silvermont D", &silvermont },
	{ 6, 0x4c, "Airmont", &silvermont },
	{ 6, 0x5a, "Airmont MID", &silvermont },
	{ 6, 0x75, "Airmont NP", &silvermont },
	{ 6, 0x5c, "Goldmont", &goldmont },
	{ 6, 0x5f, "Goldmont D", &goldmont },
	{ 6, 0x7a, "Goldmont Plus", &goldmont },
	{ 6, 0x86, "Snow Ridge", &tremont },
	{ 6, 0x96, "Elkhart Lake", &tremont },
	{ 6, 0x9c, "Jasper Lake", &tremont },
	{ 6, 0xbe, "Alder Lake N", &gracemont },
	{ 6, 0xaf, "Sierra Forest", &crestmont },
	{ 6, 0xb6, "Grand Ridge", &crestmont },
	{ 6, 0xdd, "Clearwater Forest", &crestmont },
};

static const struct pmcpin_uarch unknown_core, unknown_atom = { .atom = true };

const struct pmcpin_model pmcpin_unknown_model = { .core = &unknown_core, .atom = &unknown_atom };

const struct pmcpin_model *pmcpin_model_find(unsigned int family, unsigned int number)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(models); i++)
		if (models[i].family == family && models[i].number == number)
			return &models[i];
	return &pmcpin_unknown_model;
}

/* Whether any model has an auxiliary event that agrees with @code in the bits of @mask. */
bool pmcpin_aux_on_any_model(u16 code, u16 mask)
{
	for (const struct pmcpin_model *model = models; model < models + ARRAY_SIZE(models);
	     model++)
		if (pmcpin_aux_match(model->core->aux_events, code, mask) ||
		    (model->atom && pmcpin_aux_match(model->atom->aux_events, code, mask)))
			return true;
	return false;
}
