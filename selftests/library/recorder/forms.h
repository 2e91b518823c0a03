/* SPDX-License-Identifier: GPL-2.0 */
/* Each form of a sample, as each compiler, language and level of optimisation builds it. */
#ifndef SELFTESTS_RECORDER_FORMS_H
#define SELFTESTS_RECORDER_FORMS_H

#include <pmcpin/recorder.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "lib/workload.h"

/* Records one sample of workload(@turns). */
typedef void take_fn(struct pmcpin_recorder *recorder, unsigned long turns);

/* Each build of forms.c calls this for each form before main(). */
void add_form(const char *name, take_fn *take);

#define DEFINE_FORM(name, begin, end)                                           \
	static void name(struct pmcpin_recorder *recorder, unsigned long turns) \
	{                                                                       \
		begin(recorder);                                                \
		workload(turns);                                                \
		end(recorder, turns);                                           \
	}                                                                       \
	static __attribute__((constructor)) void add_##name(void)               \
	{                                                                       \
		add_form(WAY " " #name, name);                                  \
	}

#ifdef __cplusplus
}
#endif

#endif
