/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels. Kbuild includes this before each file, so
 * that the rest of the module is written for the newest kernel alone.
 */
#ifndef PMCPIN_COMPAT_H
#define PMCPIN_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mm.h>
#include <linux/syscore_ops.h>
#include <asm/msr.h>
#include <asm/processor.h>

#include "features.h"

#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#ifndef HAVE_WRITE_MSR_U64
static __always_inline void compat_write_msr(u32 msr, u64 value)
{
	native_write_msr(msr, lower_32_bits(value), upper_32_bits(value));
}

#define native_write_msr compat_write_msr
#endif

#ifndef HAVE_RDMSRQ_SAFE
#define rdmsrq_safe rdmsrl_safe
#endif

#ifndef HAVE_WRMSRQ_SAFE
#define wrmsrq_safe wrmsrl_safe
#endif

#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_STATUS
#define MSR_AMD64_PERF_CNTR_GLOBAL_STATUS 0xc0000300
#endif

#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_CTL
#define MSR_AMD64_PERF_CNTR_GLOBAL_CTL 0xc0000301
#endif

#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR
#define MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR 0xc0000302
#endif

#ifdef HAVE_STRUCT_SYSCORE
#define DEFINE_SYSCORE(name, on_suspend, on_resume)    \
	static const struct syscore_ops name##_ops = { \
		.suspend = on_suspend,                 \
		.resume = on_resume,                   \
	};                                             \
	static struct syscore name = { .ops = &name##_ops }
#define SYSCORE_ARGS void *data
#else
#define DEFINE_SYSCORE(name, on_suspend, on_resume) \
	static struct syscore_ops name = { .suspend = on_suspend, .resume = on_resume }
#define SYSCORE_ARGS	   void
#define register_syscore   register_syscore_ops
#define unregister_syscore unregister_syscore_ops
#endif

#ifdef HAVE_EXIT_GROUP_DEAD
#define SCHED_PROCESS_EXIT_ARGS struct task_struct *task, bool group_dead
#else
#define SCHED_PROCESS_EXIT_ARGS struct task_struct *task
#endif

#ifdef HAVE_CLONE_FLAGS_U64
#define TASK_NEWTASK_ARGS struct task_struct *child, u64 clone_flags
#else
#define TASK_NEWTASK_ARGS struct task_struct *child, unsigned long clone_flags
#endif

#ifndef HAVE_HK_TYPE
#define HK_TYPE_DOMAIN HK_FLAG_DOMAIN
#define HK_TYPE_TIMER  HK_FLAG_TIMER
#endif

#ifndef HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync del_timer_sync
#endif

#ifdef HAVE_KVM_IMMEDIATE_EXIT
#define KVM_ENTRY_ARGS struct kvm_vcpu *vcpu, bool force_immediate_exit
#else
#define KVM_ENTRY_ARGS struct kvm_vcpu *vcpu
#endif

#ifndef HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, unsigned long set, unsigned long clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

/* Defines a pmu->pmu_filter that keeps events off this CPU if @off, and else asks @next. */
#ifdef HAVE_PMU_FILTER
#define pmu_filter filter
#define DEFINE_PMU_FILTER(name, off, next)                    \
	static bool name(struct pmu *pmu, int cpu)            \
	{                                                     \
		return (off) || ((next) && (next)(pmu, cpu)); \
	}
#else
#define pmu_filter filter_match
#define DEFINE_PMU_FILTER(name, off, next)                   \
	static int name(struct perf_event *event)            \
	{                                                    \
		return !(off) && (!(next) || (next)(event)); \
	}
#endif

/* Before it, each of x86's events has such a flag, unless sysfs rdpmc is 0. */
#ifndef HAVE_USER_READ_CNT
#define PERF_EVENT_FLAG_USER_READ_CNT 0
#endif

/* Where the mark of a charged page shares a word with its map count, it cannot be mapped. */
#ifdef PG_kmemcg
#define GFP_MAPPED_PAGE GFP_KERNEL
#else
#define GFP_MAPPED_PAGE GFP_KERNEL_ACCOUNT
#endif

#endif /* PMCPIN_COMPAT_H */
