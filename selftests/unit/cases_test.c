// SPDX-License-Identifier: GPL-2.0
/* The table of cases, and libpfm4 both present and missing. */
#include <dlfcn.h>
#include <pthread.h>

#include "core/error.h"
#include "kselftest_harness.h"
#include "lists.h"

#define CASES "selftests/unit/data/events.tsv"

static bool hide_libpfm;

/* The library reaches libpfm4 through this alone. */
void *dlsym(void *handle, const char *name)
{
	void *(*real)(void *handle, const char *name) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");

	return hide_libpfm ? NULL : real(handle, name);
}

static int reason_named(const char *name)
{
	static const struct {
		const char *name;
		int reason;
	} reasons[] = {
		{ "AUX_CONFLICT", PMCPIN_REASON_AUX_CONFLICT },
		{ "AUX_VALUE", PMCPIN_REASON_AUX_VALUE },
		{ "CONFIG", PMCPIN_REASON_CONFIG },
		{ "COUNTER_TWICE", PMCPIN_REASON_COUNTER_TWICE },
		{ "EVENT", PMCPIN_REASON_EVENT },
		{ "NO_COUNTER", PMCPIN_REASON_NO_COUNTER },
		{ "NO_CORE_TYPE", PMCPIN_REASON_NO_CORE_TYPE },
		{ "NO_EVENT", PMCPIN_REASON_NO_EVENT },
		{ "NO_ROOM", PMCPIN_REASON_NO_ROOM },
		{ "SOFTWARE", PMCPIN_REASON_SOFTWARE },
		{ "SYNTAX", PMCPIN_REASON_SYNTAX },
		{ "TOPDOWN", PMCPIN_REASON_TOPDOWN },
		{ "UNKNOWN_EVENT", PMCPIN_REASON_UNKNOWN_EVENT },
		{ "WRONG_COUNTER", PMCPIN_REASON_WRONG_COUNTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (!strcmp(reasons[i].name, name))
			return reasons[i].reason;
	return -1;
}

/* Returns what was found if it is not what the rest of the row says, else NULL. */
static const char *mismatch(struct pmcpin_list *list, const char *text, char *row, bool as_file,
			    bool unreadable)
{
	const char *config = strsep(&row, "\t"), *second = strsep(&row, "\t"), *counter, *modes;
	static struct pmcpin_error why;
	const struct pmcpin_event *event;
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	unsigned int last;
	int err = as_file ? add_bytes(list, text, strlen(text), &why) :
			    pmcpin_list_add(list, text, &why);

	err = err ?: pmcpin_list_place(list, NULL, 0, ecx, &why);
	if (err && (!is_sentence(&why) || (as_file && !strstr(why.text, ":1: "))))
		return why.text;
	if (unreadable && err)
		return why.reason == PMCPIN_REASON_UNKNOWN_EVENT ?
			       (strstr(why.text, "did you mean") ? NULL : why.text) :
			       (strstr(why.text, "install libpfm4") ? NULL : why.text);
	if (unreadable || !strcmp(config, "refused")) {
		for (const char *words; err && (words = strsep(&row, "|"));)
			if (!strstr(why.text, words) || why.reason != reason_named(second))
				return why.text;
		return err ? NULL : "accepted";
	}
	if (err)
		return why.text;

	last = pmcpin_list_count(list) - 1;
	event = pmcpin_list_event(list, last);
	counter = strsep(&row, "\t");
	modes = strsep(&row, "\t");
	snprintf(why.text, sizeof(why.text), "%#llx %#llx %.9s %u %.99s",
		 (unsigned long long)event->config, (unsigned long long)event->aux,
		 pmcpin_counter_name(ecx[last]).text, event->flags, event->name);
	if (event->config != strtoull(config, NULL, 0) || event->aux != strtoull(second, NULL, 0) ||
	    (strcmp(counter, "any") && strcmp(counter, pmcpin_counter_name(ecx[last]).text)) ||
	    event->flags != !!strchr(modes, 'u') + 2 * !!strchr(modes, 'k') ||
	    strcmp(event->name, row ?: text))
		return why.text;
	return NULL;
}

FIXTURE(cases) {
};

FIXTURE_VARIANT(cases) {
	bool libpfm, as_file;
};

FIXTURE_VARIANT_ADD(cases, strings) { .libpfm = true };
FIXTURE_VARIANT_ADD(cases, files) { .libpfm = true, .as_file = true };
FIXTURE_VARIANT_ADD(cases, without_libpfm) { .libpfm = false };

FIXTURE_SETUP(cases)
{
	hide_libpfm = !variant->libpfm;
}

FIXTURE_TEARDOWN(cases)
{
}

TEST_F(cases, each_gives_what_the_table_says)
{
	FILE *file = fopen(CASES, "r");
	char line[512];
	int nr = 0;

	ASSERT_NE(NULL, file);
	while (fgets(line, sizeof(line), file)) {
		char *row = strtok(line, "\n"), *model, *text, *plus;
		struct pmcpin_list *list;
		const char *found;

		if (!row || *row == '#')
			continue;
		model = strsep(&row, "\t");
		text = strsep(&row, "\t");
		plus = strchr(model, '+');
		list = new_list(strsep(&model, "+"), false);
		found = mismatch(list, text, row, variant->as_file, plus && hide_libpfm);
		EXPECT_EQ(NULL, found)
		TH_LOG("%s %s: %s", line, text, found);
		pmcpin_list_free(list);
		nr++;
	}
	EXPECT_LE(100, nr);
}

static bool libpfm_is_mapped(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	bool found = false;
	char line[512];

	while (fgets(line, sizeof(line), maps))
		found |= !!strstr(line, "libpfm");
	fclose(maps);
	return found;
}

TEST(libpfm_is_opened_only_for_its_own_names_and_leaves_no_trace)
{
	struct pmcpin_list *list = new_list("skylake", false);

	ASSERT_EQ(0, pmcpin_list_add(list, "cycles,r1a8,skl::uops_issued:any,C4.00 x", NULL));
	ASSERT_EQ(0, pmcpin_list_add(list, "cycles:pp,uops_issued.any:c1:SUP,PAPI_TOT_INS", NULL));
	EXPECT_FALSE(libpfm_is_mapped());
	ASSERT_EQ(0, pmcpin_list_add(list, "L1D_PEND_MISS:EDGE", NULL));
	EXPECT_TRUE(libpfm_is_mapped());
	EXPECT_EQ(NULL, getenv("LIBPFM_FORCE_PMU"));
	EXPECT_EQ(NULL, dlopen("libpfm.so.4", RTLD_NOW | RTLD_NOLOAD));
}

TEST(descriptions_come_from_libpfm)
{
	struct pmcpin_list *list = new_list("zen4", false);
	char text[200] = "x";

	ASSERT_EQ(0, pmcpin_list_add(list, "ex_ret_near_ret,rfe", NULL));
	EXPECT_EQ(0, pmcpin_list_describe(list, 0, text, sizeof(text)));
	EXPECT_NE(NULL, strcasestr(text, "near return"));
	EXPECT_EQ(-ENOENT, pmcpin_list_describe(list, 1, text, sizeof(text)));
	EXPECT_STREQ("", text);
}

TEST(without_libpfm_there_are_no_descriptions)
{
	char text[8];

	hide_libpfm = true;
	EXPECT_EQ(-ELIBACC, pmcpin_list_describe(new_list("zen4", true), 0, text, sizeof(text)));
}

struct asker {
	const char *model, *name;
	uint64_t config;
	int wrong;
	pthread_t thread;
};

static void *ask(void *argument)
{
	struct asker *asker = argument;
	struct pmcpin_list *list = new_list(asker->model, false);

	for (unsigned int i = 0; i < 200; i++)
		asker->wrong += pmcpin_list_add(list, asker->name, NULL) ||
				pmcpin_list_event(list, i)->config != asker->config;
	return NULL;
}

TEST(threads_may_ask_libpfm_about_different_models)
{
	struct asker askers[] = {
		{ "skylake", "uops_issued:c=1", 0x100010e },
		{ "sapphirerapids", "uops_issued", 0x1ae },
		{ "zen4", "retired_taken_branch_instructions", 0xc4 },
		{ "haswell", "br_inst_retired:cond:e:c=1", 0x10401c4 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(askers); i++)
		ASSERT_EQ(0, pthread_create(&askers[i].thread, NULL, ask, &askers[i]));
	for (size_t i = 0; i < ARRAY_SIZE(askers); i++) {
		pthread_join(askers[i].thread, NULL);
		EXPECT_EQ(0, askers[i].wrong)
		TH_LOG("%s", askers[i].name);
	}
}

TEST_HARNESS_MAIN
