// SPDX-License-Identifier: GPL-2.0
/* What the compiler makes of a bare read, judged by its machine code. Needs no module. */
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/workload.h"

#define RET 0xc3

static MEASURED uint64_t read64(void)
{
	return pmcpin_rdpmc(PMCPIN_PMC(1));
}

static MEASURED uint32_t read32(void)
{
	return pmcpin_rdpmc32(PMCPIN_FIXED(0));
}

static bool is_rdpmc(const uint8_t *code)
{
	return code[0] == 0x0f && code[1] == 0x33;
}

/* The length of an instruction that is known neither to touch memory nor to branch, else 0. */
static int register_only(const uint8_t *code)
{
	int rex = (code[0] & 0xf0) == 0x40;
	uint8_t opcode = code[rex];
	bool registers = code[rex + 1] >= 0xc0;

	if (is_rdpmc(code))
		return 2;
	if (code[0] == 0xb9) /* mov $constant, %ecx */
		return 5;
	if (opcode == 0xc1 && registers) /* a shift by a constant */
		return rex + 3;
	if ((opcode == 0x01 || opcode == 0x09 || opcode == 0x89) && registers) /* add, or, mov */
		return rex + 2;
	return 0;
}

static void check_code(struct __test_metadata *_metadata, const uint8_t *code, int limit)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	int instructions = 0, rdpmcs = 0;

#ifndef __OPTIMIZE__
	SKIP(return, "needs an optimised build");
#endif
	if (!memcmp(code, endbr64, sizeof(endbr64)))
		code += sizeof(endbr64);
	for (; *code != RET; code += register_only(code)) {
		ASSERT_NE(0, register_only(code))
		TH_LOG("%02x %02x %02x may load or branch", code[0], code[1], code[2]);
		instructions++;
		rdpmcs += is_rdpmc(code);
	}
	EXPECT_EQ(1, rdpmcs);
	EXPECT_GE(limit, instructions);
}

TEST(read_of_64_bits_is_four_instructions_without_load_or_branch)
{
	check_code(_metadata, (const uint8_t *)read64, 4);
}

TEST(read_of_32_bits_is_two_instructions_without_load_or_branch)
{
	check_code(_metadata, (const uint8_t *)read32, 2);
}

TEST_HARNESS_MAIN
