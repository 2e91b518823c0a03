// SPDX-License-Identifier: GPL-2.0
/* Models, their tables, files of events, and lists that are too long for one run. */
#include "cpus.h"
#include "kselftest_harness.h"
#include "lists.h"

static struct pmcpin_error why;
static unsigned int runs[PMCPIN_MAX_EVENTS];

TEST(cpus_find_their_tables)
{
	struct pmcpin_info cascade = skylake();
	const struct {
		struct pmcpin_info info;
		const char *table;
	} cpus[] = {
		{ intel(0x5e), "skylake" },
		{ intel(0x55), "skylakex" },
		{ intel(0x3f), "haswellx" },
		{ intel(0x8f), "sapphirerapids" },
		{ amd(0x17, 0x08), "amdzen1" },
		{ amd(0x17, 0x31), "amdzen2" },
		{ amd(0x19, 0x21), "amdzen3" },
		{ amd(0x19, 0x11), "amdzen4" },
		{ intel(0x3a), "" },
		{ amd(0x15, 0x02), "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		const struct pmcpin_table *table = pmcpin_table_for(&cpus[i].info);

		EXPECT_STREQ(cpus[i].table, table ? table->name : "");
	}
	cascade.stepping = 7;
	EXPECT_STREQ("cascadelakex", pmcpin_table_for(&cascade)->name);
}

TEST(a_misspelt_model_is_corrected)
{
	struct pmcpin_cpu *cpu;

	EXPECT_EQ(-EINVAL, pmcpin_cpu_new(&cpu, "saphirerapids", &why));
	EXPECT_EQ(NULL, cpu);
	EXPECT_NE(NULL, strstr(why.text, "did you mean 'sapphirerapids'"));
}

TEST(without_a_table_raw_events_are_unchecked)
{
	struct outcome o = resolve(intel(0x3a), "r148@pmc0,cycles");

	ASSERT_EQ(0, o.err);
	EXPECT_EQ(PMCPIN_EVENT_UNCHECKED, o.entries[0].event.traits);
	EXPECT_EQ(PMCPIN_EVENT_GENERIC, o.entries[1].event.traits);
	EXPECT_EQ(0, resolve(intel(0x3c), "r148").entries[0].event.traits);
}

TEST(with_smt_off_most_events_may_use_eight_counters)
{
	struct pmcpin_info cpu = skylake();

	cpu.cores[0].general = 0xff;
	EXPECT_EQ(0, resolve(cpu, "uops_issued.any@pmc7").err);
	EXPECT_EQ(PMCPIN_REASON_WRONG_COUNTER,
		  resolve(cpu, "mem_load_retired.l1_miss@pmc4").why.reason);
}

/* The sorting, the search and the parser must agree on every name. */
TEST(every_name_of_every_model_can_be_typed)
{
	const char *model;
	unsigned int nr;

	for (nr = 0; (model = pmcpin_model_name(nr)); nr++) {
		struct pmcpin_list *known = new_list(model, true);
		const struct pmcpin_row *row = NULL;
		const struct pmcpin_event *event;
		unsigned int rows = 0, i;

		while ((row = pmcpin_row_next(known->cpu.table, row))) {
			ASSERT_EQ(row, pmcpin_row_find(known->cpu.table, pmcpin_row_name(row)))
			TH_LOG("%s %s", model, pmcpin_row_name(row));
			/* The module refuses AnyThread, and offcore events without a value. */
			rows += !(row->config & SELECT_ANY) &&
				(row->aux || !strstr(pmcpin_row_name(row), "offcore_response"));
		}
		EXPECT_LE(rows + 6, pmcpin_list_count(known));
		for (i = 0; (event = pmcpin_list_event(known, i)); i++) {
			struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
			struct pmcpin_group *typed;

			ASSERT_EQ(0, pmcpin_group_parse(&typed, entries, &known->cpu, event->name,
							strlen(event->name), &why))
			TH_LOG("%s: %s", model, why.text);
			ASSERT_EQ(event->config, entries[0].event.config);
			ASSERT_EQ(event->aux, entries[0].event.aux);
			free(typed);
		}
		pmcpin_list_free(known);
	}
	EXPECT_LE(40, nr);
}

TEST(the_shortcut_hides_no_rule)
{
	const struct pmcpin_table *table;

	for (unsigned int i = 0; (table = pmcpin_table_at(i)); i++)
		for (uint32_t config = 0; config <= 0xffff; config++)
			if (!may_be_constrained(table->constrained, config))
				ASSERT_EQ(ANY_GENERAL, pmcpin_table_counters(table, config));
}

#define ADD_TEXT(list, text)	add_bytes(list, text, sizeof(text) - 1, &why)
#define SAMPLE(text, last_line) { text, sizeof(text) - 1, last_line }

TEST(untidy_files_read_like_a_clean_one)
{
	static const struct {
		const char *bytes;
		size_t size;
		unsigned int last_line;
	} files[] = {
		SAMPLE("cycles\nC4.00 br\n", 2),
		SAMPLE("\357\273\277cycles\r\nC4.00 br\r\n\032", 2),
		SAMPLE("cycles\r\rC4.00\tbr", 3),
		SAMPLE("# list\n\n\t cycles  # why\n,\n  C4.00   br\t#\n\n", 5),
		SAMPLE("\"cycles\",,\nC4.00\302\240br,\n", 2),
		SAMPLE("cycles, C4.00 br", 1),
		SAMPLE("\377\376c\0y\0c\0l\0e\0s\0\r\0\n\0C\0004\0.\0000\0 \0b\0r\0", 2),
		SAMPLE("\376\377\0c\0y\0c\0l\0e\0s\0\n\0C\0004\0.\0000\0 \0b\0r", 2),
		SAMPLE("\377\376c\0y\0c\0l\0e\0s\0#\0=\330\0\336\n\0C\0004\0.\0000\0 \0b\0r\0", 2),
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct pmcpin_list *list = new_list("skylake", false);

		ASSERT_EQ(0, add_bytes(list, files[i].bytes, files[i].size, &why))
		TH_LOG("file %zu: %s", i, why.text);
		ASSERT_EQ(2, pmcpin_list_count(list));
		EXPECT_STREQ("cycles", pmcpin_list_event(list, 0)->name);
		EXPECT_STREQ("br", pmcpin_list_event(list, 1)->name);
		EXPECT_EQ(0xc4, pmcpin_list_event(list, 1)->config);
		EXPECT_EQ(files[i].last_line, pmcpin_list_event(list, 1)->line);
	}
}

TEST(a_mistake_names_its_line_and_adds_nothing)
{
	struct pmcpin_list *list = new_list("haswell", false);
	unsigned int subset[] = { 2, 0 };
	uint32_t ecx[2];

	ASSERT_EQ(0, pmcpin_list_add(list, "cycles", &why));
	EXPECT_EQ(-EINVAL, ADD_TEXT(list, "branches\r\n\r\nbranchs\r\n"));
	EXPECT_NE(NULL, strstr(why.text, ":3: unknown event 'branchs'; did you mean 'branches'?"));
	EXPECT_TRUE(starts_with(why.text, "/dev/fd/"));
	EXPECT_EQ(1, pmcpin_list_count(list));

	ASSERT_EQ(0, ADD_TEXT(list, "branches\n#\n\nr148@pmc0\n"));
	EXPECT_EQ(-EINVAL, pmcpin_list_place(list, subset, 2, ecx, &why));
	EXPECT_EQ(2, why.index);
	EXPECT_NE(NULL, strstr(why.text, ":4: pmc0 cannot count 'r148'"));
	EXPECT_EQ(-EINVAL, pmcpin_list_split(list, runs, &why));
	subset[0] = 3;
	EXPECT_EQ(-EINVAL, pmcpin_list_place(list, subset, 2, ecx, &why));
}

static char reports[1000];

static void note(const struct pmcpin_bad_event *event, void *reasons)
{
	int *reason = reasons;

	while (*reason)
		reason++;
	*reason = is_sentence(event->why) && event->err < 0 && !event->file == !event->line &&
				  (!event->file || strstr(event->why->text, event->file)) ?
			  event->why->reason :
			  -1;
	sprintf(reports + strlen(reports), "%u %d %u <%s>; ", event->line, event->why->index,
		event->flags, event->text);
}

static const char *names_in(const struct pmcpin_list *list)
{
	static char names[200];
	char *end = names;

	*end = '\0';
	for (unsigned int i = 0; i < pmcpin_list_count(list); i++)
		end = stpcpy(stpcpy(end, pmcpin_list_event(list, i)->name), " ");
	return names;
}

TEST(a_list_can_report_each_bad_event_and_keep_the_rest)
{
	/* The line, the index, the modes and the text of each. */
	static const char places[] =
		"0 0 1 <cs:u>; 0 1 0 <cpu/event=1,x=2/>; 0 2 2 <faults>; 0 2 0 <a b>; "
		"1 3 0 <branchs>; 3 4 0 <C0.01.CTR=0 a, b>; 4 4 0 <CD.01.MSR_3F6H=4>; "
		"1 5 0 <{r6,r7>; 2 5 0 <{r8}x,r9>; ";
	const int expected[10] = { PMCPIN_REASON_SOFTWARE,	PMCPIN_REASON_SYNTAX,
				   PMCPIN_REASON_SOFTWARE,	PMCPIN_REASON_SYNTAX,
				   PMCPIN_REASON_UNKNOWN_EVENT, PMCPIN_REASON_WRONG_COUNTER,
				   PMCPIN_REASON_NEEDS_PEBS,	PMCPIN_REASON_SYNTAX,
				   PMCPIN_REASON_SYNTAX };
	struct pmcpin_list *list = new_list("skylake", false);
	int reasons[10] = { 0 };

	pmcpin_list_skip_bad(list, 0, note, reasons);
	ASSERT_EQ(0, pmcpin_list_add(list, "cs:u ,r1,cpu/event=1,x=2/,{r2,faults}:k,a b,r3", NULL));
	ASSERT_EQ(0, ADD_TEXT(list, "branchs,r4\n\nC0.01.CTR=0 a, b\nCD.01.MSR_3F6H=4\nr5"));
	ASSERT_EQ(0, ADD_TEXT(list, "{r6,r7\n{r8}x,r9"));
	EXPECT_STREQ("r1 r2:k r3 r4 r5 ", names_in(list));
	EXPECT_STREQ(places, reports);
	EXPECT_EQ(0, memcmp(expected, reasons, sizeof(reasons)));

	pmcpin_list_skip_bad(list, PMCPIN_LIST_SAMPLED, note, reasons);
	ASSERT_EQ(0, pmcpin_list_add(list, "CD.01.MSR_3F6H=4", &why));
	pmcpin_list_skip_bad(list, 0, NULL, NULL);
	EXPECT_EQ(-EOPNOTSUPP, pmcpin_list_add(list, "r1,cs", &why));
	EXPECT_EQ(6, pmcpin_list_count(list));
}

TEST(a_hybrid_reports_a_bad_event_once_and_drops_its_copies)
{
	struct pmcpin_list *list = new_list_for("alderlake", PMCPIN_EVERY_TYPE, PMCPIN_NO_RDPMC);
	int reasons[3] = { 0 };

	pmcpin_list_skip_bad(list, 0, note, reasons);
	ASSERT_EQ(0, pmcpin_list_add(list, "task-clock,branches@pmc7,cycles", &why));
	EXPECT_STREQ("0 0 0 <task-clock>; 0 0 0 <branches@pmc7>; ", reports);
	EXPECT_EQ(PMCPIN_REASON_SOFTWARE, reasons[0]);
	EXPECT_STREQ("cycles cycles ", names_in(list));
}

static void count(const struct pmcpin_bad_event *event, void *nr)
{
	*(int *)nr += !!event;
}

TEST(bad_events_count_towards_the_limit)
{
	struct pmcpin_list *list = new_list("skylake", false);
	static char commas[2 * PMCPIN_MAX_EVENTS];
	int nr = 0;

	pmcpin_list_skip_bad(list, 0, count, &nr);
	memset(commas, ',', sizeof(commas) - 1);
	EXPECT_EQ(-E2BIG, pmcpin_list_add(list, commas, &why));
	EXPECT_EQ(PMCPIN_MAX_EVENTS, nr);
}

TEST(what_is_not_a_file_of_events_is_refused)
{
	struct pmcpin_list *list = new_list("skylake", false);
	char path[1000] = "";

	EXPECT_EQ(-EINVAL, ADD_TEXT(list, "cycles\n\0branches\n"));
	EXPECT_EQ(-EINVAL, ADD_TEXT(list, "\377\376c\0y\0c\0l\0e\0s\0,"));
	EXPECT_NE(NULL, strstr(why.text, "from UTF-16; save it as UTF-8"));
	EXPECT_EQ(-EINVAL, ADD_TEXT(list, "# nothing\n"));
	EXPECT_EQ(-EISDIR, pmcpin_list_add_file(list, "/", &why));
	EXPECT_EQ(-E2BIG, pmcpin_list_add_file(list, "/dev/zero", &why));
	for (int i = 0; i < 100; i++)
		strcat(path, "/nowhere");
	EXPECT_EQ(-ENOENT, pmcpin_list_add_file(list, path, &why));
	EXPECT_TRUE(is_sentence(&why));
	EXPECT_NE(NULL, strstr(why.text, "/nowhere: cannot read"));
}

TEST(a_file_may_have_1_mib_and_a_list_1024_events)
{
	struct pmcpin_list *list = new_list("skylake", false);
	static char text[PMCPIN_MAX_FILE + 2];

	snprintf(text, sizeof(text), "%-*s", PMCPIN_MAX_FILE + 1, "r1@pmc0");
	EXPECT_EQ(-E2BIG, add_bytes(list, text, PMCPIN_MAX_FILE + 1, &why));
	EXPECT_EQ(0, add_bytes(list, text, PMCPIN_MAX_FILE, &why));
	for (int i = 1; i < PMCPIN_MAX_EVENTS; i++)
		ASSERT_EQ(0, pmcpin_list_add(list, "r1@pmc0", &why));
	EXPECT_EQ(-E2BIG, pmcpin_list_add(list, "r1", &why));
	EXPECT_EQ(-ENOSPC, pmcpin_list_place(list, NULL, 0, NULL, &why));
	EXPECT_EQ(PMCPIN_MAX_EVENTS, pmcpin_list_split(list, runs, &why));
}

static const char *split(const char *model, const char *events)
{
	struct pmcpin_list *list = new_list(model, false);
	static char text[64];

	memset(text, 0, sizeof(text));
	if (pmcpin_list_add(list, events, &why) || pmcpin_list_split(list, runs, &why) < 0)
		return why.text;
	for (unsigned int i = 0; i < pmcpin_list_count(list); i++)
		text[i] = '0' + runs[i];
	return text;
}

TEST(runs_are_filled_in_order_and_rivals_kept_apart)
{
	EXPECT_STREQ("000011", split("skylake", "r1,r2,r3,r4,r5,r6"));
	EXPECT_STREQ("01", split("skylake", "r1@pmc1,r2@pmc1"));
	EXPECT_STREQ("0121", split("skylake", "r1,C6.1.MSR_PF=1,C6.1.MSR_PF=2,C6.1.MSR_PF=1"));
}

TEST_HARNESS_MAIN
