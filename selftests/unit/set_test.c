// SPDX-License-Identifier: GPL-2.0
/* What the library asks of the module, and does with the answers. */
#include <malloc.h>
#include <pthread.h>

#include "module.h"

static uint64_t values[2];

TEST(the_cpu_is_described_once)
{
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, pmcpin_open(&set, "cycles", 0, &why));
		ASSERT_EQ(0, pmcpin_close(set));
	}
	EXPECT_EQ(1, module.nr_infos);
}

TEST(placement_is_retried_around_withheld_counters)
{
	module.withheld = counter_mask(PMCPIN_FIXED(1)) | counter_mask(PMCPIN_PMC(0));
	ASSERT_EQ(0, pmcpin_open(&set, "cycles,branches", 0, &why));
	EXPECT_EQ(PMCPIN_PMC(1), pmcpin_ecx(set, 0));
	EXPECT_EQ(PMCPIN_PMC(2), pmcpin_ecx(set, 1));

	EXPECT_EQ(-EBUSY, pmcpin_change(set, "branches@pmc0", &why));
	EXPECT_EQ(PMCPIN_REASON_WITHHELD, why.reason);
	EXPECT_EQ(-ENOSPC, pmcpin_change(set, "r1,r2,r3,r4", &why));
	EXPECT_EQ(2, pmcpin_count(set));
	EXPECT_STREQ("branches", pmcpin_name(set, 1));
}

TEST(raw_events_are_checked_against_the_table)
{
	struct pmcpin_counter counters[] = { { .ecx = 2, .config = 0xc4 }, { .config = 0x1c0 } };

	EXPECT_EQ(-EINVAL, pmcpin_open_raw(&set, counters, 2, 0, &why));
	EXPECT_STREQ("pmc0 cannot count 'r1c0'; choose from pmc1", why.text);
	ASSERT_EQ(0, pmcpin_open_raw(&set, counters, 1, 0, &why));
	EXPECT_EQ(-EINVAL, pmcpin_change_raw(set, counters, 2, &why));
	EXPECT_EQ(1, why.index);
	counters[1].ecx = 1;
	EXPECT_EQ(0, pmcpin_change_raw(set, counters, 2, &why));
}

TEST(raw_counters_are_given_names)
{
	const struct pmcpin_counter counters[] = {
		{ .ecx = 0, .config = ~0ULL, .flags = PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL },
		{ .ecx = PMCPIN_FIXED(12), .flags = PMCPIN_COUNT_KERNEL },
		{ .ecx = 1, .config = 0xc0 },
	};

	ASSERT_EQ(0, pmcpin_open_raw(&set, counters, 3, 0, &why));
	EXPECT_STREQ("rffffffffffffffff:uk", pmcpin_name(set, 0));
	EXPECT_STREQ("fixed12:k", pmcpin_name(set, 1));
	EXPECT_STREQ("rc0", pmcpin_name(set, 2));
	EXPECT_EQ(-EINVAL, pmcpin_change_raw(set, counters, PMCPIN_MAX_COUNTERS + 1, NULL));
}

TEST(raw_events_are_checked_on_family_15)
{
	struct pmcpin_counter cycles = { .ecx = 3, .config = 0x76 };

	module.info = amd(0x15, 2);
	EXPECT_EQ(-EINVAL, pmcpin_open_raw(&set, &cycles, 1, 0, &why));
	EXPECT_STREQ("pmc3 cannot count 'r76'; choose from pmc0-pmc2", why.text);
	cycles.ecx = 2;
	EXPECT_EQ(0, pmcpin_open_raw(&set, &cycles, 1, 0, &why));
}

TEST(an_auxiliary_value_reaches_the_module)
{
	ASSERT_EQ(0, pmcpin_open(&set, "frontend_retired.l1i_miss", 0, &why));
	EXPECT_EQ(0x1c6, module.counters[0].config);
	EXPECT_EQ(0x12, module.counters[0].aux);
}

TEST(a_set_without_rdpmc_is_read_by_ioctl)
{
	ASSERT_EQ(0, pmcpin_open(&set, "cycles", PMCPIN_NO_RDPMC, &why));
	EXPECT_FALSE(pmcpin_can_rdpmc());
	ASSERT_EQ(0, pmcpin_change(set, "branches", &why));
	EXPECT_EQ(0, module.last.request.flags);
	EXPECT_EQ(0, pmcpin_read(set, values, 2));
	EXPECT_EQ(777, values[0]);
}

TEST(part_of_a_list_opens_and_keeps_its_names)
{
	struct pmcpin_list *list = new_list(NULL, false);
	unsigned int subset[] = { 2, 0 };

	ASSERT_EQ(0, pmcpin_list_add(list, "cycles,frontend_retired.l2_miss,C4.00.CTR=3 br", &why));
	EXPECT_GT(0, pmcpin_open_list(&set, list, (unsigned int[]){ 1 }, 1, 0, &why));
	EXPECT_EQ(1, why.index);
	EXPECT_NE(NULL, strstr(why.text, "has the auxiliary value 0x13,"));

	ASSERT_EQ(0, pmcpin_open_list(&set, list, subset, 2, 0, &why));
	pmcpin_list_free(list);
	EXPECT_STREQ("br", pmcpin_name(set, 0));
	EXPECT_STREQ("cycles", pmcpin_name(set, 1));
	EXPECT_EQ(PMCPIN_PMC(3), pmcpin_ecx(set, 0));
	EXPECT_EQ(PMCPIN_FIXED(1), pmcpin_ecx(set, 1));
}

TEST(what_intel_says_cannot_be_sampled_is_only_counted)
{
	uint32_t periods[] = { 1009, 1009 };
	struct pmcpin_sampling sampling = { sizeof(sampling), .nr_periods = 2, .periods = periods };

	module.info = intel(0x6a);
	EXPECT_EQ(-EOPNOTSUPP,
		  pmcpin_open_sampling(&set, "branches,LLC-loads", &sampling, 0, &why));
	EXPECT_EQ(1, why.index);
	EXPECT_NE(NULL, strstr(why.text, "'LLC-loads' cannot be sampled"));
	periods[1] = 0;
	ASSERT_EQ(0, pmcpin_open_sampling(&set, "branches,LLC-loads", &sampling, 0, &why));
	EXPECT_EQ(0x10001, module.counters[1].aux);
}

TEST(a_set_that_samples_refuses_an_events_own_period)
{
	uint32_t periods[] = { 1009 };
	struct pmcpin_sampling sampling = { sizeof(sampling), .nr_periods = 1, .periods = periods };

	module.info = intel(0x6a);
	EXPECT_EQ(-EINVAL, pmcpin_open_sampling(&set, "cycles/period=7/", &sampling, 0, &why));
	EXPECT_NE(NULL, strstr(why.text, "the library's periods"));
	EXPECT_EQ(-EINVAL, pmcpin_open_sampling(&set, "cycles,rc4:freq=99", &sampling, 0, &why));
	EXPECT_EQ(1, why.index);
	EXPECT_EQ(0, pmcpin_open_sampling(&set, "cycles:period=0:freq=0", &sampling, 0, &why));
}

TEST(a_list_for_another_cpu_does_not_open)
{
	struct pmcpin_list *list = new_list("zen4", false);

	ASSERT_EQ(0, pmcpin_list_add(list, "cycles", &why));
	EXPECT_EQ(-EINVAL, pmcpin_open_list(&set, list, NULL, 0, 0, &why));
	EXPECT_EQ(PMCPIN_REASON_OTHER_CPU, why.reason);
}

static int nr_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int n = 0;

	while (fgets(line, sizeof(line), maps))
		n += !!strstr(line, PMCPIN_DEVICE);
	fclose(maps);
	return n;
}

TEST(neither_a_failure_nor_a_close_leaks)
{
	static const char *const lists[] = { "cycles", "cycles,", "nonsense", "r1@pmc0",
					     "r1@pmc9" };
	int next_fd = dup(0);
	size_t heap = 0;

	close(next_fd);
	module.withheld = counter_mask(PMCPIN_PMC(0));
	for (int round = 0; round < 100; round++) {
		/* By now malloc's caches, which count as in use, are full. */
		if (round == 50)
			heap = mallinfo2().uordblks;
		for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
			ASSERT_EQ(i != 0, pmcpin_open(&set, lists[i], 0, &why) < 0);
			ASSERT_EQ(0, pmcpin_close(set));
		}
	}
	EXPECT_EQ(heap, mallinfo2().uordblks);
	EXPECT_EQ(next_fd, dup(0));
	EXPECT_EQ(0, nr_mappings());
}

TEST(only_the_owner_of_a_kept_set_keeps_the_file_across_exec)
{
	ASSERT_EQ(0, pmcpin_open(&set, "cycles", 0, &why));
	EXPECT_EQ(FD_CLOEXEC, fcntl(pmcpin_fd(set), F_GETFD));
	pmcpin_close(set);
	ASSERT_EQ(0, pmcpin_open(&set, "cycles", PMCPIN_KEEP_ON_EXEC | PMCPIN_DETACHED, &why));
	EXPECT_EQ(FD_CLOEXEC, fcntl(pmcpin_fd(set), F_GETFD));
	ASSERT_EQ(0, pmcpin_attach(set, &why));
	EXPECT_EQ(0, fcntl(pmcpin_fd(set), F_GETFD));
}

TEST(the_room_for_inheritors_has_a_default)
{
	ASSERT_EQ(0, pmcpin_open(&set, "cycles", PMCPIN_INHERIT, &why));
	EXPECT_EQ(PMCPIN_DEFAULT_INHERITORS, module.last.max_inheritors);
	pmcpin_close(set);
	ASSERT_EQ(0, pmcpin_open(&set, "cycles", PMCPIN_INHERIT_UP_TO(65536), &why));
	EXPECT_EQ(65536, module.last.max_inheritors);
	EXPECT_EQ(PMCPIN_INHERIT, module.last.request.flags);
}

TEST(bad_indexes_give_their_marks)
{
	ASSERT_EQ(0, pmcpin_open(&set, "cycles", 0, &why));
	EXPECT_EQ(7, pmcpin_delta(set, 0, MASK - 1, 5));
	EXPECT_EQ(UINT64_MAX, pmcpin_delta(set, 1, 0, 5));
	EXPECT_EQ(PMCPIN_NO_ECX, pmcpin_ecx(set, 1));
	EXPECT_EQ(NULL, pmcpin_name(set, 1));
}

TEST(the_checked_read_follows_the_page)
{
	EXPECT_EQ(-EPERM, pmcpin_read(NULL, values, 2));
	ASSERT_EQ(0, pmcpin_open(&set, "cycles,branches", 0, &why));
	EXPECT_EQ(0, pmcpin_read(set, values, 2));
	EXPECT_EQ(100, values[0]);
	EXPECT_EQ(101, values[1]);
	EXPECT_EQ(-ENOSPC, pmcpin_read(set, values, 1));

	module.page.disturbed = PMCPIN_DISTURBED_COUNTER;
	publish(pmcpin_fd(set));
	EXPECT_EQ(-EIO, pmcpin_read(set, values, 2));
	ioctl(pmcpin_fd(set), PMCPIN_IOC_DESTROY, NULL);
	EXPECT_EQ(-EPERM, pmcpin_read(set, values, 2));
	EXPECT_FALSE(pmcpin_can_rdpmc());
}

static void *replace_set(void *unused)
{
	pmcpin_close(set);
	pmcpin_open(&set, "cycles", 0, &why);
	return unused;
}

/* Were the old set freed, malloc() would hand its address to the new one. */
TEST(a_former_owner_does_not_own_the_next_set)
{
	pthread_t thread;

	ASSERT_EQ(0, pmcpin_open(&set, "cycles", 0, &why));
	EXPECT_TRUE(pmcpin_can_rdpmc());
	ioctl(pmcpin_fd(set), PMCPIN_IOC_DESTROY, NULL);
	ASSERT_EQ(0, pthread_create(&thread, NULL, replace_set, NULL));
	pthread_join(thread, NULL);
	ASSERT_NE(NULL, set);
	EXPECT_EQ(-EPERM, pmcpin_read(set, values, 2));
	EXPECT_FALSE(pmcpin_can_rdpmc());
}

TEST_HARNESS_MAIN
