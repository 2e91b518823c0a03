// SPDX-License-Identifier: GPL-2.0
/*
 * Each section compiles only against a kernel that has the newer interface. It tries that one
 * alone, even if Linux changed several in one release, because vendors backport them singly.
 */

#ifdef PROBE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#ifdef PROBE_WRITE_MSR_U64
#include <asm/msr.h>

static void __maybe_unused probe(u64 value)
{
	native_write_msr(0, value);
}
#endif

#ifdef PROBE_RDMSRQ_SAFE
#include <asm/msr.h>

static int __maybe_unused probe(u64 *value)
{
	return rdmsrq_safe(0, value);
}
#endif

#ifdef PROBE_WRMSRQ_SAFE
#include <asm/msr.h>

static int __maybe_unused probe(u64 value)
{
	return wrmsrq_safe(0, value);
}
#endif

#ifdef PROBE_STRUCT_SYSCORE
#include <linux/syscore_ops.h>

static struct syscore probe __maybe_unused = { .ops = NULL };
#endif

#ifdef PROBE_EXIT_GROUP_DEAD
#include <trace/events/sched.h>

static void __maybe_unused probe(void)
{
	trace_sched_process_exit(NULL, false);
}
#endif

#ifdef PROBE_CLONE_FLAGS_U64
#include <linux/sched.h>
#include <trace/events/task.h>

static_assert(__same_type(&trace_task_newtask, void (*)(struct task_struct *, u64)));
#endif

#ifdef PROBE_HK_TYPE
#include <linux/sched/isolation.h>

static enum hk_type probe __maybe_unused = HK_TYPE_TIMER;
#endif

#ifdef PROBE_TIMER_DELETE_SYNC
#include <linux/timer.h>

static void *probe __maybe_unused = timer_delete_sync;
#endif

#ifdef PROBE_VM_FLAGS_MOD
#include <linux/mm.h>

static void *probe __maybe_unused = vm_flags_mod;
#endif

#ifdef PROBE_PMU_FILTER
#include <linux/perf_event.h>

static size_t probe __maybe_unused = offsetof(struct pmu, filter);
#endif

#ifdef PROBE_USER_READ_CNT
#include <linux/perf_event.h>

static int probe __maybe_unused = PERF_EVENT_FLAG_USER_READ_CNT;
#endif

/* The tracepoint kvm_entry is private to KVM. It gained its flag when vcpu_run() did. */
#ifdef PROBE_KVM_IMMEDIATE_EXIT
#include <linux/kvm_host.h>

static int __maybe_unused probe(struct kvm_x86_ops *operations)
{
	return operations->vcpu_run(NULL, 0);
}
#endif
