// SPDX-License-Identifier: GPL-2.0
/* Our declarations of libpfm4's ABI against its header. build.mk builds this for 32 bits too. */
#include <perfmon/pfmlib.h>

#include "events/libpfm.h"
#include "kselftest_harness.h"

/* A field has the same offset and size in the test's variables "ours" and "theirs". */
#define PLACE(variable, field) (offsetof(typeof(variable), field) << 8 | sizeof((variable).field))
#define SAME_FIELD(our, their) EXPECT_EQ(PLACE(theirs, their), PLACE(ours, our))

TEST(an_encoding_has_libpfms_layout)
{
	pfm_pmu_encode_arg_t theirs;
	struct libpfm_encoding ours;

	EXPECT_EQ(PFM_RAW_ENCODE_ABI0, sizeof(ours));
	SAME_FIELD(codes, codes);
	SAME_FIELD(full_name, fstr);
	SAME_FIELD(size, size);
	SAME_FIELD(count, count);
	SAME_FIELD(event, idx);
}

TEST(a_pmu_has_libpfms_layout)
{
	pfm_pmu_info_t theirs = { .is_present = 1 };
	struct libpfm_pmu ours;

	EXPECT_EQ(PFM_PMU_INFO_ABI0, sizeof(ours));
	SAME_FIELD(name, name);
	SAME_FIELD(description, desc);
	SAME_FIELD(size, size);
	SAME_FIELD(pmu, pmu);
	SAME_FIELD(type, type);
	SAME_FIELD(nr_events, nevents);
	SAME_FIELD(first_event, first_event);
	SAME_FIELD(max_encoding, max_encoding);
	SAME_FIELD(nr_general, num_cntrs);
	SAME_FIELD(nr_fixed, num_fixed_cntrs);
	memcpy(&ours, &theirs, sizeof(ours));
	EXPECT_EQ(LIBPFM_PMU_PRESENT, ours.flags);
}

TEST(an_event_has_libpfms_layout)
{
	pfm_event_info_t theirs;
	struct libpfm_event ours;

	EXPECT_EQ(PFM_EVENT_INFO_ABI0, sizeof(ours));
	SAME_FIELD(name, name);
	SAME_FIELD(description, desc);
	SAME_FIELD(equivalent, equiv);
	SAME_FIELD(size, size);
	SAME_FIELD(code, code);
	SAME_FIELD(pmu, pmu);
	SAME_FIELD(data_type, dtype);
	SAME_FIELD(index, idx);
	SAME_FIELD(nr_attributes, nattrs);
	SAME_FIELD(reserved, reserved);
}

TEST(an_attribute_has_libpfms_layout)
{
	pfm_event_attr_info_t theirs;
	struct libpfm_attribute ours;

	EXPECT_EQ(PFM_ATTR_INFO_ABI0, sizeof(ours));
	SAME_FIELD(name, name);
	SAME_FIELD(description, desc);
	SAME_FIELD(equivalent, equiv);
	SAME_FIELD(size, size);
	SAME_FIELD(code, code);
	SAME_FIELD(type, type);
	SAME_FIELD(index, idx);
	SAME_FIELD(control, ctrl);
	SAME_FIELD(default_value, dfl_val64);
}

TEST(the_constants_are_libpfms)
{
	EXPECT_EQ(PFM_OS_NONE, LIBPFM_OS_NONE);
	EXPECT_EQ(PFM_PLM3, LIBPFM_PLM3);
	EXPECT_EQ(PFM_PMU_TYPE_CORE, LIBPFM_PMU_TYPE_CORE);
	EXPECT_EQ(PFM_ATTR_UMASK, LIBPFM_ATTR_UMASK);
	EXPECT_GE(LIBPFM_MAX_PMUS, PFM_PMU_MAX);
}

TEST_HARNESS_MAIN
