// SPDX-License-Identifier: GPL-2.0
/* This is both C and C++. */
#include "forms.h"

#ifndef WAY
#define WAY "unnamed"
#endif

DEFINE_FORM(plain, pmcpin_record_begin, pmcpin_record_end)
DEFINE_FORM(fenced, pmcpin_record_begin_lfence, pmcpin_record_end_lfence)
DEFINE_FORM(branches, pmcpin_record_begin_branches, pmcpin_record_end_branches)
DEFINE_FORM(branches_fenced, pmcpin_record_begin_branches_lfence, pmcpin_record_end_branches_lfence)
