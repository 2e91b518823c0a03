// SPDX-License-Identifier: GPL-2.0
/* The module's table of precise distribution, above all for cores that cannot be booted. */
#include <stdbool.h>

#include "../../kmod/pebs/distribution.h"
#include "kselftest_harness.h"

#define FIXED_0 (1ULL << 32)

#define BRANCHES     0x00c4
#define CYCLES	     0x003c
#define PREC_DIST    0x01c0
#define COUNTER_MASK 0x01000000

/* From PDISTCounter in Intel's event files, and Linux's constraints for precise_ip 3. */
static const struct core {
	const char *name;
	__u8 model, format;
	bool atom, fixed_0, limited;
	__u32 branches, offcore; /* the general counters that have it for these */
} cores[] = {
	{ "Haswell", 0x3f, 2 },
	{ "Broadwell", 0x4f, 2 },
	{ "Cascade Lake", 0x55, 3 },
	{ "Comet Lake", 0xa5, 3 },
	{ "Ice Lake", 0x6a, 4, false, true },
	{ "Tiger Lake", 0x8c, 4, false, true },
	{ "Rocket Lake", 0xa7, 4, false, true },
	{ "Golden Cove", 0x8f, 4, false, true, true, 0x1, 0x1 },
	{ "Raptor Cove", 0xb7, 4, false, true, true, 0x1, 0x1 },
	{ "Redwood Cove", 0xaa, 5, false, true, true, 0x1, 0x1 },
	{ "Granite Rapids", 0xad, 5, false, true, true, 0x1, 0x1 },
	{ "Lion Cove", 0xc6, 6, false, true, true, 0x3, 0x1 },
	{ "Silvermont", 0x37, 2, true },
	{ "Knights Landing", 0x57, 2, true },
	{ "Goldmont", 0x5c, 3, true, false, false, 0x1 },
	{ "Goldmont Plus", 0x7a, 3, true, false, false, 0x1 },
	{ "Tremont", 0x86, 4, true, true, false, 0x1, 0x1 },
	{ "Gracemont", 0xbe, 4, true, true, true, 0x1, 0x1 },
	{ "Crestmont", 0xaa, 5, true, true, true, 0x3, 0x1 },
	{ "Sierra Forest", 0xaf, 5, true, true, true, 0x3, 0x1 },
	{ "Skymont", 0xbd, 6, true, true, true, 0x3, 0x1 },
};

static __u32 general(const struct core *core, __u64 config)
{
	return pdist_counters(pdist_generation(core->model, core->atom, core->format), core->atom,
			      config);
}

TEST(each_core_has_it_on_its_own_counters)
{
	for (const struct core *core = cores; core < cores + ARRAY_SIZE(cores); core++) {
		enum pdist_generation generation =
			pdist_generation(core->model, core->atom, core->format);

		EXPECT_EQ(core->fixed_0 * FIXED_0, pdist_counters(generation, core->atom, 0))
		TH_LOG("%s", core->name);
		EXPECT_EQ(core->limited, generation >= PDIST_ONE_COUNTER) TH_LOG("%s", core->name);
		EXPECT_EQ(core->branches, general(core, BRANCHES)) TH_LOG("%s", core->name);
		EXPECT_EQ(core->offcore, general(core, core->atom ? 0x01b7 : 0x012a))
		TH_LOG("%s", core->name);
		if (!core->atom && core->format < 4)
			EXPECT_EQ(0x2, general(core, PREC_DIST)) TH_LOG("%s", core->name);
	}
}

TEST(imprecise_and_modified_events_have_it_nowhere)
{
	for (const struct core *core = cores; core < cores + ARRAY_SIZE(cores); core++) {
		EXPECT_EQ(0, general(core, CYCLES)) TH_LOG("%s", core->name);
		EXPECT_EQ(0, general(core, BRANCHES | COUNTER_MASK)) TH_LOG("%s", core->name);
		EXPECT_EQ(0, general(core, PREC_DIST | COUNTER_MASK)) TH_LOG("%s", core->name);
	}
}

TEST_HARNESS_MAIN
