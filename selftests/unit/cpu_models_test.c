// SPDX-License-Identifier: GPL-2.0
/* The module's table of CPU models, above all for those that cannot be booted. */
#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#include "kselftest_harness.h"

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64
#define U16_MAX UINT16_MAX
#define U64_MAX UINT64_MAX

#include "pebs/distribution.h"
#include "pmu/auxiliary.c"
#include "pmu/models.c"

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

static enum pdist_generation generation_of(const struct core *core)
{
	return pdist_generation(pmcpin_model_uarch(pmcpin_model_find(6, core->model), core->atom),
				core->format);
}

static __u32 general(const struct core *core, __u64 config)
{
	return pdist_counters(generation_of(core), core->atom, config);
}

TEST(each_core_has_precise_distribution_on_its_own_counters)
{
	for (const struct core *core = cores; core < cores + ARRAY_SIZE(cores); core++) {
		enum pdist_generation generation = generation_of(core);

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

TEST(each_model_has_one_row)
{
	for (const struct pmcpin_model *row = models; row < models + ARRAY_SIZE(models); row++) {
		EXPECT_EQ(row, pmcpin_model_find(row->family, row->number))
		TH_LOG("model %#x, %s", row->number, row->name);
	}
}

/* The library's side: its tables of events, their auxiliary registers, and whose they are. */
static const struct table {
	const char *name;
	unsigned int first_register, nr_registers;
} tables[] = {
#define TABLE(name, a, b, c, d, e, f, g, h, i, j, first, nr, ...) { name, first, nr },
#include "core/models.def"
};

static const struct {
	__u16 code, msr;
} registers[] = {
#define REGISTER(...) { __VA_ARGS__ },
#include "core/models.def"
};

static const struct {
	const char *vendor;
	unsigned int family, first, last, steppings, table;
} cpus[] = {
#define CPUS(vendor, ...) { #vendor, __VA_ARGS__ },
#include "core/models.def"
};

static bool is_listed(const struct table *table, __u16 code)
{
	for (unsigned int i = 0; i < table->nr_registers; i++)
		if (registers[table->first_register + i].code == code)
			return true;
	return false;
}

static const struct {
	const char *name;
	__u64 config, aux;
	__u64 movable, traits, tables;
} named[] = {
#define EVENT(...) { __VA_ARGS__ },
#include "events/events.def"
};

/* The module takes the auxiliary value of every event that has a name. */
static void check_values(struct __test_metadata *_metadata, const struct table *table,
			 const struct pmcpin_aux_event *events)
{
	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		const struct pmcpin_aux_event *event =
			pmcpin_aux_match(events, named[i].config, U16_MAX);

		if (named[i].aux && named[i].tables >> (table - tables) & 1)
			EXPECT_EQ(0, named[i].aux & ~(event ? event->valid : 0))
		TH_LOG("%s, %s", table->name, named[i].name);
	}
}

static void compare(struct __test_metadata *_metadata, const struct table *table,
		    const struct pmcpin_aux_event *events)
{
	for (unsigned int i = table->first_register;
	     i < table->first_register + table->nr_registers; i++) {
		const struct pmcpin_aux_event *event =
			pmcpin_aux_match(events, registers[i].code, U16_MAX);

		EXPECT_EQ(registers[i].msr, event ? pmcpin_aux_msrs[event->aux] : 0)
		TH_LOG("%s, event %#x", table->name, registers[i].code);
	}
	check_values(_metadata, table, events);
	/* Intel's files have no snoop-response events. */
	for (; events && events->code; events++) {
		EXPECT_TRUE(is_listed(table, events->code) || events->aux == AUX_SNOOP_0 ||
			    events->aux == AUX_SNOOP_1)
		TH_LOG("%s lacks %#x", table->name, events->code);
	}
}

TEST(module_and_library_agree_on_the_auxiliary_registers)
{
	unsigned int compared = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		for (unsigned int n = cpus[i].first;
		     n <= cpus[i].last && !strcmp(cpus[i].vendor, "INTEL"); n++) {
			const struct pmcpin_model *model = pmcpin_model_find(cpus[i].family, n);
			const struct table *table = &tables[cpus[i].table];

			EXPECT_NE(NULL, model->name) TH_LOG("no row for model %#x", n);
			compare(_metadata, table, model->core->aux_events);
			/* A hybrid's other tables follow its first. */
			while (++table < tables + ARRAY_SIZE(tables) && strchr(table->name, '-'))
				compare(_metadata, table,
					model->atom ? model->atom->aux_events : NULL);
			compared++;
		}
	}
	EXPECT_LE(50, compared);
}

TEST_HARNESS_MAIN
