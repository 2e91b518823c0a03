// SPDX-License-Identifier: GPL-2.0
/* What the tables take from Intel's files and Linux's driver, and how placement keeps to it. */
#include "cpus.h"
#include "kselftest_harness.h"
#include "lists.h"

#define ALONE	    PMCPIN_EVENT_ALONE
#define GENERIC	    PMCPIN_EVENT_GENERIC
#define MUST_SAMPLE PMCPIN_EVENT_MUST_SAMPLE
#define NO_SAMPLING PMCPIN_EVENT_NO_SAMPLING

static struct pmcpin_error why;

/* It lasts until the next call. */
static struct pmcpin_list *list_of(const char *model, const char *events)
{
	static struct pmcpin_list *list;

	pmcpin_list_free(list);
	list = new_list(model, false);
	return pmcpin_list_add(list, events, &why) ? NULL : list;
}

TEST(events_are_as_their_sources_say)
{
	static const struct {
		const char *model, *events; /* the rest is of the last event */
		uint64_t config, aux;
		uint32_t general, traits;
	} cases[] = {
		{ "arrowlake", "br_inst_retired.cond_taken_fwd", 0x100000000c4, 0, 0x3ff },
		{ "novalake", "mem_load_retired.l2_miss", 0x8000000000d1, 0, 0xf },
		{ "pantherlake-atom", "uops_retired.x87", 0x100000000c2, 0, 0xff },

		{ "haswell", "LLC-load-misses", 0x1b7, 0x3fb8400001, 0xf, GENERIC },
		{ "broadwell", "LLC-load-misses", 0x1b7, 0x1fbc000001, 0xf, GENERIC },
		{ "skylake", "LLC-loads,LLC-stores", 0x1bb, 0x3fc0010002, 0xf, GENERIC },
		{ "icelakex", "node-loads", 0x1b7, 0x104000001, 0xf, GENERIC | NO_SAMPLING },
		{ "novalake", "LLC-loads,LLC-stores", 0x22a, 0x4000000000000002, 0xff, GENERIC },
		{ "novalake", "LLC-loads,mem_load_l2_miss_retired.l3_miss", 0x2d6, 0xff03f000000001,
		  0xf },
		{ "novalake-atom", "LLC-loads", 0x1b7, 0x4000000000000009, 0x1, GENERIC },
		{ "novalake-atom", "LLC-loads,LLC-loads:k", 0x2b7, 0x4000000000000009, 0x2,
		  GENERIC },
		{ "novalake-atom", "LLC-loads@pmc3", 0x8b7, 0x4000000000000009, 0x8, GENERIC },
		{ "novalake-atom", "serialization.non_c01_ms_scb", 0x275, 0, 0x2 },
		{ "novalake-atom", "r21d3", 0x21d3, 0, 0x1 },

		{ "icelake", "mem-loads", 0x1cd, 3, 0xff, ALONE },
		{ "icelake", "cpu/mem-loads,ldlat=30/", 0x1cd, 30, 0xff, ALONE },
		{ "alderlake", "mem-stores", 0x2cd, 0, 0x1 },
		{ "alderlake", "cpu_atom/mem-stores/", 0x6d0, 0, 0x3f, ALONE },
		{ "haswell", "tx-abort", 0x4c9, 0, 0xf },
		{ "arrowlake", "cpu_lowpower/topdown-be-bound/", 0x74, 0, 0xff },
		{ "arrowlake", "cpu_atom/topdown-be-bound/", 0x2a4, 0, 0xff },
		{ "goldmont", "topdown-recovery-bubbles", 0x2ca, 0, 0xf },

		{ "skylake", "inst_retired.prec_dist", 0x1c0, 0, 0x2, MUST_SAMPLE },
		{ "graniterapids", "br_misp_retired.ret_cost", 0x48c5, 0, 0xff, MUST_SAMPLE },
		{ "tigerlake", "r40cc", 0x40cc, 0, 0xff, NO_SAMPLING },
		{ "skylake", "cpu/event=0xc6,umask=1,frontend=0x11/", 0x1c6, 0x11, 0xf, ALONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pmcpin_list *list = list_of(cases[i].model, cases[i].events);
		const struct pmcpin_event *e;

		ASSERT_NE(NULL, list) TH_LOG("%s: %s", cases[i].model, why.text);
		e = pmcpin_list_event(list, pmcpin_list_count(list) - 1);
		EXPECT_TRUE(e->config == cases[i].config && e->aux == cases[i].aux &&
			    e->general == cases[i].general && e->traits == cases[i].traits)
		TH_LOG("%s, %s: %#lx, %#lx, %#x, %#x", cases[i].model, cases[i].events, e->config,
		       e->aux, e->general, e->traits);
	}
}

TEST(names_that_perf_scales_or_that_lack_a_value_are_refused)
{
	EXPECT_EQ(NULL, list_of("skylake", "topdown-recovery-bubbles"));
	EXPECT_NE(NULL, strstr(why.text, "as perf scales it;"));
	EXPECT_EQ(NULL, list_of("goldmont", "topdown-total-slots"));
	EXPECT_EQ(NULL, list_of("alderlake", "node-loads"));
}

static uint32_t without_smt(uint32_t model, const char *event)
{
	struct pmcpin_info cpu = intel(model);

	cpu.cores[0].general = 0xff;
	return resolve(cpu, event).entries[0].event.general;
}

TEST(some_events_keep_to_four_counters_without_smt)
{
	EXPECT_EQ(0xf, without_smt(0x3c, "idq_uops_not_delivered.core"));
	EXPECT_EQ(0xf, without_smt(0x4f, "r19c:k"));
	EXPECT_EQ(0xf, without_smt(0x4e, "br_inst_retired.all_branches_pebs"));
	EXPECT_EQ(0xf, without_smt(0x4e, "cpu/config=0x1bb,config1=0x10001/"));
	EXPECT_EQ(0xff, without_smt(0x4e, "idq_uops_not_delivered.core"));
	EXPECT_EQ(0xff, without_smt(0x3c, "branches"));
}

static int place(const char *model, const char *events)
{
	uint32_t ecx[PMCPIN_MAX_COUNTERS];

	return pmcpin_list_place(list_of(model, events), NULL, 0, ecx, &why);
}

TEST(an_event_taken_alone_leaves_only_the_fixed_counters)
{
	EXPECT_EQ(0, place("skylake", "cycles,frontend_retired.l2_miss,instructions,ref-cycles"));
	EXPECT_EQ(0, place("icelake", "slots,topdown-metrics,mem-loads,mem-loads:k"));
	EXPECT_EQ(0, place("sapphirerapids", "mem-loads-aux,mem-loads"));
	EXPECT_EQ(0, place("alderlake", "uops_retired.ms,cpu_atom/branches/"));

	EXPECT_EQ(-ENOSPC, place("skylake", "cycles,branches,frontend_retired.l2_miss"));
	EXPECT_EQ(1, why.index);
	EXPECT_NE(NULL, strstr(why.text, "l2_miss' leaves no general counter for 'branches',"));
	EXPECT_EQ(-ENOSPC, place("skylake", "frontend_retired.l2_miss,cycles@pmc1"));
	EXPECT_EQ(-ENOSPC, place("skylake", "frontend_retired.l2_miss,cycles,cycles:k"));
	EXPECT_EQ(-ENOSPC, place("sapphirerapids", "uops_retired.ms,mem-loads-aux"));
	EXPECT_EQ(-ENOSPC, place("sapphirerapids", "uops_retired.ms,mem-loads"));
}

TEST(a_split_gives_an_event_taken_alone_its_own_run)
{
	struct pmcpin_list *list = list_of("icelake", "r1,mem-loads,r2,cycles,cycles:k,r3");
	unsigned int runs[6];

	ASSERT_EQ(2, pmcpin_list_split(list, runs, &why));
	EXPECT_TRUE(runs_fit(list, runs, 2));
	EXPECT_TRUE(runs[0] != runs[1] && runs[0] == runs[2] && runs[0] == runs[5]);
}

TEST_HARNESS_MAIN
