// SPDX-License-Identifier: GPL-2.0
/* On every model, a list takes the auxiliary values that the module's tables do, and no others. */
#include <linux/types.h>
#include <stdint.h>

#include "kselftest_harness.h"
#include "lists.h"

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64
#define U64_MAX UINT64_MAX

#include "pmu/auxiliary.c"
#include "pmu/models.c"

static bool list_takes(const struct pmcpin_cpu *cpu, unsigned int code, uint64_t aux)
{
	struct pmcpin_list *list;
	char text[64];
	int err;

	snprintf(text, sizeof(text), "cpu/config=%u,config1=%llu/", code, (unsigned long long)aux);
	err = pmcpin_list_new(&list, cpu, NULL) ?: pmcpin_list_add(list, text, NULL);
	pmcpin_list_free(list);
	return !err;
}

static void compare(struct __test_metadata *_metadata, const char *name, unsigned int code)
{
	const struct pmcpin_aux_event *event;
	const struct pmcpin_uarch *uarch;
	const struct pmcpin_info *info;
	struct pmcpin_cpu *cpu;

	ASSERT_EQ(0, pmcpin_cpu_new(&cpu, name, NULL));
	info = pmcpin_cpu_info(cpu);
	uarch = pmcpin_model_uarch(pmcpin_model_find(info->family, info->model),
				   info->cores[0].type > PMCPIN_CPU_CORE);
	event = pmcpin_aux_match(uarch->aux_events, code, UINT16_MAX);
	for (int bit = 0; bit <= 64 && info->vendor == PMCPIN_VENDOR_INTEL; bit++) {
		uint64_t aux = bit < 64 ? 1ULL << bit : 0;

		EXPECT_EQ(event ? !!(aux & event->valid) : !aux, list_takes(cpu, code, aux))
		TH_LOG("%s, event %#x, bit %d", name, code, bit);
	}
	pmcpin_cpu_free(cpu);
}

TEST(list_and_module_take_the_same_auxiliary_values)
{
	unsigned int nr_codes = 0;

	for (unsigned int code = 0; code <= UINT16_MAX; code++) {
		if (!pmcpin_aux_on_any_model(code, UINT16_MAX))
			continue;
		for (unsigned int i = 0; pmcpin_model_name(i); i++)
			compare(_metadata, pmcpin_model_name(i), code);
		nr_codes++;
	}
	EXPECT_LE(20, nr_codes);
}

TEST_HARNESS_MAIN
