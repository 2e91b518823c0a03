// SPDX-License-Identifier: GPL-2.0
/*
 * Counting, overflow and the PMI, for any vendor.
 *
 * Translated code only adds to the per-class totals. A counter is derived from
 * them when it is looked at, and when a deadline says that it may overflow.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "hw/i386/apic.h"
#include "model.h"

/* A counter that leaks does so at least once in this many instructions. */
#define LEAK_INTERVAL 1024

/* How often @event has occurred since reset, in the bit mask of @rings. */
uint64_t pmu_total(const struct pmu *pmu, const struct pmu_event *event, unsigned int rings)
{
	const struct pmu_state *state = &pmu_env(pmu)->pmu;
	uint64_t total = 0;

	for (int ring = 0; ring < PMU_NR_RINGS; ring++) {
		if (!(rings & BIT(ring)))
			continue;
		for (int kind = 0; kind < PMU_NR_CLASSES; kind++)
			total += event->weight[kind] * state->retired[ring][kind];
		total += event->stall * pmu->noise.stalls[ring];
	}
	return total;
}

/* How often @counter's event has occurred since the last call. */
uint64_t pmu_advance(const struct pmu *pmu, struct pmu_counter *counter)
{
	uint64_t last = counter->mark;

	if (!counter->enabled)
		return 0;

	counter->mark = pmu_total(pmu, &counter->event, counter->rings);
	return counter->mark - last;
}

/*
 * From now on, count @event, which may be NULL, @times over, as the SELECT_MODE
 * bits of @select and the global control say. The counter must be up to date.
 */
void pmu_program(struct pmu *pmu, unsigned int index, const struct pmu_event *event,
		 unsigned int times, uint64_t select)
{
	struct pmu_counter *counter = &pmu->counters[index];
	bool was_enabled = counter->enabled;

	counter->enabled = (select & SELECT_ENABLE) && (pmu->global_ctrl & BIT_ULL(index)) &&
			   !pmu->model->dead &&
			   !(pmu->model->dead_fixed && index >= PMU_FIRST_FIXED);
	for (int kind = 0; kind < PMU_NR_CLASSES; kind++)
		counter->event.weight[kind] = event ? event->weight[kind] * times : 0;
	counter->event.stall = event && pmu->noise.on ? event->stall * times : 0;
	counter->rings = (select & SELECT_OS ? BIT(PMU_KERNEL) : 0) |
			 (select & SELECT_USR ? BIT(PMU_USER) : 0);
	counter->interrupts = select & SELECT_INT;
	pmu_advance(pmu, counter);
	if (counter->enabled)
		counter->skid.events = 0;
	else if (was_enabled && pmu->noise.on)
		pmu_noise_stopped(pmu, counter);
}

/* Returns false if @value has bits above the counter's width. */
bool pmu_write_counter(struct pmu *pmu, unsigned int index, uint64_t value)
{
	if (value & ~PMU_COUNTER_MASK)
		return false;
	pmu->counters[index].value = value;
	pmu->counters[index].skid.events = 0;
	pmu_pebs_loaded(pmu, index);
	return true;
}

void pmu_deliver_pmi(struct pmu *pmu)
{
	DeviceState *apic = env_archcpu(pmu_env(pmu))->apic_state;

	BQL_LOCK_GUARD();
	pmu_lbr_freeze(pmu);
	if (apic && apic_deliver_pmi(apic, pmu->model->vendor->pmi_masks_lvt))
		pmu_env(pmu)->pmu.tally.pmis++;
}

void pmu_raise_pmi(struct pmu *pmu)
{
	if (pmu->noise.on)
		pmu_noise_delay_pmi(pmu);
	else
		pmu_deliver_pmi(pmu);
}

/* The sibling is another host thread, and adds this up when it next looks. */
static void leak(const struct pmu *pmu, unsigned int index, uint64_t count)
{
	CPUState *self = env_cpu(pmu_env(pmu));
	CPUState *sibling = self->nr_threads == 2 ? qemu_get_cpu(self->cpu_index ^ 1) : NULL;

	if (sibling)
		qatomic_add(&pmu_of(cpu_env(sibling))->counters[index].leaked, count);
}

/* Bring one counter up to date. Returns whether it has overflowed. */
static bool catch_up_counter(struct pmu *pmu, unsigned int index)
{
	struct pmu_counter *counter = &pmu->counters[index];
	uint64_t count = pmu_advance(pmu, counter);

	if (counter->leaks)
		leak(pmu, index, count);
	if (qatomic_read(&counter->leaked))
		count += qatomic_xchg(&counter->leaked, 0);
	if (!counter->enabled) {
		if (!counter->skid.events)
			return false;
		count = pmu_noise_skid(pmu, counter);
	} else if (count) {
		counter->skid.moved = true;
		pmu->pebs.due |= pmu->pebs.armed & pmu->pebs.sampling & BIT_ULL(index);
	}
	counter->value += count;
	if (counter->value <= PMU_COUNTER_MASK)
		return false;
	counter->value &= PMU_COUNTER_MASK;
	if (!counter->extended)
		return true;
	counter[1].value = (uint16_t)(counter[1].value + 1);
	return !counter[1].value;
}

/* Bring every counter up to date, and signal the overflows on the way. */
void pmu_catch_up(struct pmu *pmu)
{
	uint64_t overflows = 0;
	bool pmi = false;

	if (pmu->noise.on)
		pmu_noise_stall(pmu);
	pmu_catch_up_metrics(pmu);
	for (uint64_t bits = pmu_counter_bits(pmu); bits; bits &= bits - 1) {
		if (catch_up_counter(pmu, ctz64(bits)))
			overflows |= BIT_ULL(ctz64(bits));
	}
	if (!overflows)
		return;

	pmu->global_status |= overflows;
	pmu_pebs_overflowed(pmu, overflows);
	for (unsigned int i = 0; i < PMU_MAX_COUNTERS; i++) {
		struct pmu_counter *counter = &pmu->counters[i];

		if (counter->reload_on & overflows)
			counter->value = deposit64(PMU_COUNTER_MASK, 0, 32, counter->reload);
		/* Skid may arm a counter, but only an instruction makes a record. */
		if (!counter->enabled)
			pmu->pebs.due &= ~BIT_ULL(i);
		pmi |= counter->interrupts && (overflows & BIT_ULL(i));
	}
	if (pmi)
		pmu_raise_pmi(pmu);
}

/* The most that one instruction can add to @event. */
static unsigned int largest_step(const struct pmu_event *event)
{
	int branch = 0;

	for (int kind = PMU_INSN + 1; kind < PMU_NR_CLASSES; kind++)
		branch = MAX(branch, event->weight[kind]);
	return event->weight[PMU_INSN] + branch + event->stall * PMU_MAX_STALL;
}

/*
 * @counter cannot overflow until one of its rings has retired this many more
 * instructions. Each ring gets an equal share of the room that is left.
 */
static uint64_t safe_instructions(const struct pmu_counter *counter)
{
	uint64_t room = PMU_COUNTER_MASK + 1 - counter->value;
	uint64_t share = room / ctpop32(counter->rings);
	uint64_t safe = MAX(share / largest_step(&counter->event), 1);

	return counter->leaks ? MIN(safe, LEAK_INTERVAL) : safe;
}

/* The counters whose overflow reloads a counter. */
static uint64_t reload_causes(const struct pmu *pmu)
{
	uint64_t causes = 0;

	for (uint64_t bits = pmu_counter_bits(pmu); bits; bits &= bits - 1)
		causes |= pmu->counters[ctz64(bits)].reload_on;
	return causes;
}

/*
 * Have translated code call back before any PMI, record, reload or leak is
 * overdue. A deadline that proves early is simply set again, closer. The counters
 * must be up to date.
 */
void pmu_set_deadlines(struct pmu *pmu)
{
	struct pmu_state *state = &pmu_env(pmu)->pmu;
	uint64_t exact = reload_causes(pmu) | pmu->pebs.sampling;
	uint64_t armed = pmu->pebs.armed & pmu->pebs.sampling;

	for (int ring = 0; ring < PMU_NR_RINGS; ring++) {
		state->deadline[ring] = UINT64_MAX;
		if (pmu->noise.pmi_at)
			state->deadline[ring] =
				state->retired[ring][PMU_INSN] + pmu_noise_pmi_distance(pmu);
	}

	for (uint64_t bits = pmu_counter_bits(pmu); bits; bits &= bits - 1) {
		unsigned int i = ctz64(bits);
		const struct pmu_counter *counter = &pmu->counters[i];

		if (!counter->enabled || !largest_step(&counter->event))
			continue;
		if (!counter->interrupts && !counter->leaks && !(exact & BIT_ULL(i)))
			continue;

		for (int ring = 0; ring < PMU_NR_RINGS; ring++) {
			uint64_t due = state->retired[ring][PMU_INSN];

			if (!(counter->rings & BIT(ring)))
				continue;
			due += armed & BIT_ULL(i) ? 1 : safe_instructions(counter);
			state->deadline[ring] = MIN(state->deadline[ring], due);
		}
	}
}
