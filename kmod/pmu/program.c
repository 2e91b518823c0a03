// SPDX-License-Identifier: GPL-2.0
/* Checks a list of events against the PMU, and works out what to write for them. */

#include <linux/nospec.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <asm/perf_event.h>

#include "program.h"
#include "refusal.h"

const struct pmcpin_program pmcpin_no_program;

enum pmcpin_reason pmcpin_program_add_aux(struct pmcpin_program *program, enum pmcpin_aux aux,
					  u64 value)
{
	if (program->claims & BIT_ULL(PMU_FIRST_AUX + aux) && program->aux[aux] != value)
		return PMCPIN_REASON_AUX_SHARED;
	program->claims |= BIT_ULL(PMU_FIRST_AUX + aux);
	program->aux[aux] = value;
	program->slow_load = true;
	return PMCPIN_REASON_NONE;
}

/* The odd counter stays enabled at rest: only then does the even one read as the whole pair. */
enum pmcpin_reason pmcpin_program_add_pair(struct pmcpin_program *program, unsigned int bit,
					   u64 merge)
{
	unsigned int odd = array_index_nospec(bit | 1, PMU_MAX_GENERAL);

	if (bit == odd || !(program->core_type->offered & ~program->counters & BIT_ULL(odd)))
		return PMCPIN_REASON_PAIR;
	program->counters |= BIT_ULL(odd);
	program->pairs |= BIT(bit);
	program->control[odd] = merge;
	program->rest[odd] = merge;
	program->slow_load = true;
	return PMCPIN_REASON_NONE;
}

/* The counter that rdpmc would read with @ecx. No CPU has bit 63. */
static unsigned int counter_bit(u32 ecx)
{
	if (likely(ecx < PMU_MAX_GENERAL))
		return ecx;
	if (ecx - PMCPIN_FIXED(0) < PMU_MAX_FIXED)
		return ecx - PMCPIN_FIXED(0) + PMU_FIRST_FIXED;
	return ecx == PMCPIN_METRICS ? PMU_METRICS : 63;
}

static noinline enum pmcpin_reason why_taken(const struct pmcpin_program *program, unsigned int bit)
{
	if (program->counters & BIT_ULL(bit))
		return (u64)program->pairs << 1 & BIT_ULL(bit) ? PMCPIN_REASON_PAIR :
								 PMCPIN_REASON_COUNTER_TWICE;
	return program->core_type->caps.counters & BIT_ULL(bit) ? PMCPIN_REASON_TSX :
								  PMCPIN_REASON_NO_COUNTER;
}

static enum pmcpin_reason add_fixed(struct pmcpin_program *program, unsigned int bit,
				    const struct pmcpin_counter *counter)
{
	u64 modes = (counter->flags & PMCPIN_COUNT_USER ? FIXED_USER : 0) |
		    (counter->flags & PMCPIN_COUNT_KERNEL ? FIXED_KERNEL : 0);

	if (counter->config)
		return PMCPIN_REASON_CONFIG;
	if (counter->aux)
		return PMCPIN_REASON_AUX_VALUE;
	if (bit != PMU_METRICS)
		program->control[pmcpin_pmu.nr_controls - 1] |= pmcpin_fixed_field(bit, modes);
	if (bit == PMU_METRICS || bit == PMU_SLOTS)
		program->slow_load = true;
	return PMCPIN_REASON_NONE;
}

static __always_inline enum pmcpin_reason add_event(struct pmcpin_program *program,
						    const struct pmcpin_core_type *core_type,
						    const struct pmcpin_counter *counter, u8 *index)
{
	unsigned int bit = counter_bit(counter->ecx);
	enum pmcpin_reason reason;

	if (unlikely(!(core_type->offered & ~program->counters & BIT_ULL(bit))))
		return why_taken(program, bit);
	program->counters |= BIT_ULL(bit);
	if (bit >= PMU_FIRST_FIXED) {
		*index = array_index_nospec(bit, PMU_NR_BITS);
		return add_fixed(program, bit, counter);
	}

	/* As array_index_nospec(), which costs more. */
	OPTIMIZER_HIDE_VAR(bit);
	bit &= PMU_MAX_GENERAL - 1;
	*index = bit;
	if (unlikely(counter->config & ~core_type->caps.config_bits))
		return PMCPIN_REASON_CONFIG;
	/* The two modes are in the same order in a selector. */
	program->control[bit] = counter->config | ARCH_PERFMON_EVENTSEL_ENABLE |
				(counter->flags & (PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL)) *
					ARCH_PERFMON_EVENTSEL_USR;
	if (likely(!counter->aux && !core_type->needs_check[(u8)counter->config]))
		return PMCPIN_REASON_NONE;

	reason = pmcpin_pmu.operations->check_event(program, counter);
	if (program->pairs & BIT(bit))
		*index = PMU_PAIR(bit);
	return reason;
}

static noinline int add_topdown(struct pmcpin_events *events, const struct pmcpin_program *program,
				struct pmcpin_request *request)
{
	struct pmcpin_plan *plan = &events->plan;
	const u8 *own = plan->registers + program->first;
	const u8 *slots = memchr(own, PMU_SLOTS, program->nr);
	const u8 *metrics = memchr(own, PMU_METRICS, program->nr);
	u32 flags;

	plan->metrics = metrics - plan->registers;
	flags = events->counters[plan->metrics].flags;
	if (plan->topdown || !slots || flags & PMCPIN_COUNT_PRESET ||
	    events->counters[slots - plan->registers].flags != flags)
		return pmcpin_refuse_at(request, PMCPIN_REASON_TOPDOWN, plan->metrics);
	plan->slots = slots - plan->registers;
	plan->topdown = true;
	return 0;
}

/* Fills in the zeroed @program from the events from @first to just before @end. */
static __always_inline int build(struct pmcpin_program *program,
				 const struct pmcpin_core_type *core_type,
				 struct pmcpin_events *events, size_t first, size_t end,
				 struct pmcpin_request *request)
{
	program->core_type = core_type;
	program->slow_load = pmcpin_pmu.narrow;
	program->first = first;
	program->nr = end - first;

	for (size_t i = first; i < end; i++) {
		enum pmcpin_reason reason = add_event(program, core_type, &events->counters[i],
						      &events->plan.registers[i]);

		if (unlikely(reason))
			return pmcpin_refuse_at(request, reason, i);
	}
	program->claims |= program->counters;
	program->stays_on =
		!(events->flags & (PMCPIN_COUNT_KERNEL | PMCPIN_COUNT_SAMPLE)) && !program->pairs;
	if (unlikely(program->counters & BIT_ULL(PMU_METRICS)))
		return add_topdown(events, program, request);
	return 0;
}

static const struct pmcpin_core_type *core_type_of_event(const struct pmcpin_counter *counter)
{
	const struct pmcpin_core_type *core_type;

	pmcpin_for_each_core_type(core_type)
		if (core_type->caps.type == PMCPIN_COUNT_TYPE(counter->flags))
			return core_type;
	return NULL;
}

/* Gives each event a type that the machine has. */
static int resolve_types(struct pmcpin_events *events, struct pmcpin_request *request)
{
	const struct pmcpin_core_type *implied =
		pmcpin_core_type_of(events->cpus ?: current->cpus_ptr);

	for (unsigned int i = 0; i < events->nr; i++) {
		struct pmcpin_counter *counter = &events->counters[i];

		if (!PMCPIN_COUNT_TYPE(counter->flags) && pmcpin_is_hybrid()) {
			if (!implied)
				return pmcpin_refuse_at(request, PMCPIN_REASON_WHICH_CORE_TYPE, i);
			counter->flags |= PMCPIN_COUNT_ON(implied->caps.type);
		}
		if (!core_type_of_event(counter))
			return pmcpin_refuse_at(request, PMCPIN_REASON_NO_CORE_TYPE, i);
	}
	return 0;
}

/* The index of the next event that is for another core type than the one at @first. */
static unsigned int end_of_type(const struct pmcpin_events *events, unsigned int first)
{
	unsigned int end = first;

	while (end < events->nr && core_type_of_event(&events->counters[end]) ==
					   core_type_of_event(&events->counters[first]))
		end++;
	return end;
}

/*
 * Nothing can keep a thread off the other cores, or catch the fault of its rdpmc
 * there, so a thread with a grant gets only counters that all of them have.
 */
static noinline int build_by_type(struct pmcpin_events *events, u32 flags,
				  struct pmcpin_request *request)
{
	struct pmcpin_program *program = &events->plan.program;
	int err = resolve_types(events, request);

	for (unsigned int first = 0, end; !err && first < events->nr; first = end) {
		const struct pmcpin_core_type *core_type =
			core_type_of_event(&events->counters[first]);
		u64 unsafe;

		if (first) {
			if (!(flags & PMCPIN_NO_RDPMC) ||
			    pmcpin_plan_find(&events->plan, core_type))
				return pmcpin_refuse_at(request, PMCPIN_REASON_CORE_TYPES, first);
			program->next = kzalloc(sizeof(*program), GFP_KERNEL_ACCOUNT);
			program = program->next;
			if (!program)
				return -ENOMEM;
		}
		end = end_of_type(events, first);
		err = build(program, core_type, events, first, end, request);

		unsafe = program->counters & ~pmcpin_pmu.everywhere;
		if (!err && unsafe && !(flags & PMCPIN_NO_RDPMC))
			return pmcpin_refuse_at(request, PMCPIN_REASON_WOULD_FAULT,
						pmcpin_program_find_event(program, events, unsafe));
	}
	return err;
}

/**
 * pmcpin_plan_build() - fill in the plan of a list of events
 * @events: the list; it gains the types that are implied
 * @flags: those of the set
 * @request: receives the reason for a refusal
 *
 * Return: 0, after which the plan has to be freed; or a negative errno.
 */
int pmcpin_plan_build(struct pmcpin_events *events, u32 flags, struct pmcpin_request *request)
{
	int err;

	events->plan = (struct pmcpin_plan){};
	if (likely(!pmcpin_is_hybrid() && !(events->flags & PMCPIN_COUNT_TYPES)))
		return build(&events->plan.program, pmcpin_pmu.core_types, events, 0, events->nr,
			     request);

	err = build_by_type(events, flags, request);
	if (err)
		pmcpin_plan_free(&events->plan);
	return err;
}

/*
 * For a hypervisor that pairs the host's counters itself. Each pair becomes its even counter
 * alone, and the odd one stays among the claims, since the host still needs two.
 */
void pmcpin_plan_unmerge(struct pmcpin_plan *plan)
{
	struct pmcpin_program *program = &plan->program;

	for (unsigned int i = 0; i < program->nr; i++) {
		unsigned int even = pmcpin_pmu.registers[plan->registers[i]].ecx;

		if (plan->registers[i] < PMU_PAIR(0))
			continue;
		plan->registers[i] = even;
		program->counters &= ~BIT_ULL(even + 1);
		program->control[even + 1] = 0;
		program->rest[even + 1] = 0;
	}
}

/* Frees a chain of programs, which may be empty. */
void pmcpin_programs_free(struct pmcpin_program *program)
{
	while (program) {
		struct pmcpin_program *next = program->next;

		kfree(program);
		program = next;
	}
}

/* Frees all programs but the first, which is part of @plan. */
void pmcpin_plan_free(struct pmcpin_plan *plan)
{
	pmcpin_programs_free(plan->program.next);
	plan->program.next = NULL;
}

/* The program for @core_type, or NULL. */
const struct pmcpin_program *pmcpin_plan_find(const struct pmcpin_plan *plan,
					      const struct pmcpin_core_type *core_type)
{
	const struct pmcpin_program *program = &plan->program;

	while (program && program->core_type != core_type)
		program = program->next;
	return program;
}

/* The index of the first event of @program that needs any of @claims. */
unsigned int pmcpin_program_find_event(const struct pmcpin_program *program,
				       const struct pmcpin_events *events, u64 claims)
{
	unsigned int i;

	for (i = program->first; i < program->first + program->nr - 1U; i++) {
		const struct pmcpin_counter *counter = &events->counters[i];
		const struct pmcpin_aux_event *event =
			pmcpin_aux_find(&program->core_type->caps, counter->config);
		u64 own = BIT_ULL(counter_bit(counter->ecx));

		own |= (own & program->pairs) << 1;
		if (event)
			own |= BIT_ULL(PMU_FIRST_AUX + event->aux);
		if (own & claims)
			break;
	}
	return i;
}
