/* SPDX-License-Identifier: GPL-2.0 */
/* The module's tracepoints. A set is named by its hashed address. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM pmcpin

#if !defined(PMCPIN_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define PMCPIN_TRACE_H

#include <linux/sched.h>
#include <linux/tracepoint.h>

#include "set.h"

/* clang-format off */

/* The PMU was taken from perf, or returned. */
TRACE_EVENT(pmcpin_lease,
	    TP_PROTO(bool held),
	    TP_ARGS(held),
	    TP_STRUCT__entry(__field(bool, held)),
	    TP_fast_assign(__entry->held = held;),
	    TP_printk("held=%d", __entry->held));

DECLARE_EVENT_CLASS(pmcpin_thread,
		    TP_PROTO(const struct pmcpin_set *set, const struct task_struct *task),
		    TP_ARGS(set, task),
		    TP_STRUCT__entry(__field(const void *, set)
				     __field(pid_t, pid)),
		    TP_fast_assign(__entry->set = set;
				   __entry->pid = task->pid;),
		    TP_printk("set=%p pid=%d", __entry->set, __entry->pid));

/* A thread joined a set, by its request or by inheritance. */
DEFINE_EVENT(pmcpin_thread, pmcpin_attach,
	     TP_PROTO(const struct pmcpin_set *set, const struct task_struct *task),
	     TP_ARGS(set, task));

/* A thread left it. */
DEFINE_EVENT(pmcpin_thread, pmcpin_detach,
	     TP_PROTO(const struct pmcpin_set *set, const struct task_struct *task),
	     TP_ARGS(set, task));

/* This CPU's registers are loaded in full, not lazily. Fixed counters start at bit 32. */
TRACE_EVENT(pmcpin_load,
	    TP_PROTO(const struct pmcpin_context *context),
	    TP_ARGS(context),
	    TP_STRUCT__entry(__field(const void *, set)
			     __field(u64, counters)),
	    TP_fast_assign(__entry->set = context->set;
			   __entry->counters = context->program->counters;),
	    TP_printk("set=%p counters=%#llx", __entry->set, __entry->counters));

/* clang-format on */

#endif /* PMCPIN_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH set
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
