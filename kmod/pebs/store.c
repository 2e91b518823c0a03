// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU's debug store. It is in force only while a thread that samples is on that
 * CPU, and is drained when that thread leaves, or by an NMI at the threshold.
 *
 * A sampling counter climbs from below zero. Its overflow arms it; the next event
 * writes a record and reloads it. With precise distribution the overflowing event
 * does that itself. Its count is thus its advance, plus a period for each record.
 */

#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#include "pmu/core.h"
#include "records.h"
#include "set/switch.h"

#define STATUS_THRESHOLD BIT_ULL(62)
#define DATA_MEMORY	 BIT_ULL(0)

/* A hundred more of the largest records fit behind the threshold, for an NMI that is late. */
#define BUFFER_SIZE	  SZ_256K
#define THRESHOLD_RECORDS 1200U

#define NARROW_GENERAL 8

/* The CPU's own layout, followed by the buffer. */
struct area {
	struct {
		void *base, *index, *maximum, *threshold;
	} bts;
	void *base;
	void *index;
	void *maximum;
	void *threshold;
	u64 reload[PMU_METRICS];
	u64 bts_buffer[4][3] __aligned(64);
	u8 buffer[BUFFER_SIZE] __aligned(PAGE_SIZE);
};

enum store_state {
	STORE_IDLE,
	STORE_CHANGING, /* an NMI may be ours, but must leave the rest alone */
	STORE_RUNNING,
};

/**
 * struct store - one CPU's; only that CPU uses it, with interrupts off or in an NMI
 * @area: constant
 * @state: see there
 * @nmi_pending: an NMI may yet come for a threshold that has been dealt with
 * @atom: this is an E-core
 * @overflowed: the status at each NMI since the start, which perf's handler may then have cleared
 * @found: what to restore
 * @decoder: unless idle
 */
struct store {
	struct area *area;
	enum store_state state;
	bool nmi_pending;
	bool atom;
	u64 overflowed;
	struct {
		u64 area;
		u64 enable;
		u64 data;
		u32 vector;
	} found;
	struct pmcpin_decoder decoder;
};

static DEFINE_PER_CPU(struct store, stores);

static void set_state(struct store *store, enum store_state state)
{
	barrier();
	WRITE_ONCE(store->state, state);
	barrier();
}

/* apic_write() is a static call that modules cannot make. */
static void set_vector(u32 value)
{
	apic->write(APIC_LVTPC, value);
}

/* The counters are stopped. */
static void drain(struct store *store)
{
	struct area *area = store->area;
	void *end = READ_ONCE(area->index);

	if (end == area->buffer)
		return;
	pmcpin_rb_begin(store->decoder.rb);
	pmcpin_records_decode(&store->decoder, area->buffer, end);
	pmcpin_rb_end(store->decoder.rb);
	WRITE_ONCE(area->index, area->buffer);
}

/* It runs before perf's handler, which would take the threshold for that of its own store. */
static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	struct store *store = this_cpu_ptr(&stores);
	enum store_state state = READ_ONCE(store->state);
	bool nmi_pending = xchg(&store->nmi_pending, false);
	u64 status = state == STORE_IDLE ? 0 : native_read_msr(pmcpin_pmu.status_msr), global;

	store->overflowed |= status;
	if (!(status & STATUS_THRESHOLD)) {
		if (nmi_pending)
			set_vector(state == STORE_IDLE ? store->found.vector : APIC_DM_NMI);
		return nmi_pending;
	}

	global = native_read_msr(pmcpin_pmu.global_msr);
	native_write_msr(pmcpin_pmu.global_msr, global & ~store->decoder.counters);
	if (state == STORE_RUNNING)
		drain(store);
	native_write_msr(pmcpin_pmu.ack_msr, STATUS_THRESHOLD);
	/* The PMI has masked itself. For the order, see intel_pmu_handle_irq(). */
	if (store->atom)
		set_vector(APIC_DM_NMI);
	native_write_msr(pmcpin_pmu.global_msr, global);
	if (!store->atom)
		set_vector(APIC_DM_NMI);
	return NMI_HANDLED;
}

static unsigned int bit_of(const struct pmcpin_pmc *pmc)
{
	return pmc->counter - pmcpin_pmu.registers;
}

static unsigned int reload_index(unsigned int bit)
{
	if (bit < PMU_FIRST_FIXED || pmcpin_pebs.info.format >= PEBS_FORMAT_WIDE)
		return bit;
	return bit - PMU_FIRST_FIXED + NARROW_GENERAL;
}

static void describe_thread(struct store *store, const struct pmcpin_context *context)
{
	const struct pmcpin_pebs_counters *sampling = &context->program->sampling;
	struct pmcpin_decoder *decoder = &store->decoder;

	decoder->rb = context->set->rb;
	decoder->counters = sampling->counters;
	decoder->bad_record = false;
	decoder->pid = task_tgid_nr_ns(current, decoder->rb->pids);
	decoder->tid = task_pid_nr_ns(current, decoder->rb->pids);
	decoder->execs = context->execs;
	decoder->cpu = smp_processor_id();

	for (const struct pmcpin_pmc *pmc = context->first; pmc != context->end; pmc++) {
		unsigned int bit = bit_of(pmc), index = pmc - context->pmcs;

		if (!(sampling->counters & BIT_ULL(bit)))
			continue;
		decoder->of[bit].index = index;
		decoder->of[bit].records = 0;
		decoder->of[bit].fields =
			(pmcpin_pebs.info.format >= PEBS_FORMAT_EXACT ? PMCPIN_PEBS_TSC : 0) |
			(sampling->addressed & BIT_ULL(bit) ? PMCPIN_PEBS_ADDRESS : 0) |
			(sampling->sourced & BIT_ULL(bit) ? PMCPIN_PEBS_SOURCE : 0) |
			(sampling->timed & BIT_ULL(bit) ? PMCPIN_PEBS_LATENCY : 0);
		store->area->reload[reload_index(bit)] = context->set->page->counters[index].base;
	}
}

static u64 exchange(u32 msr, u64 value)
{
	return pmcpin_msr_modify(msr, U64_MAX, value);
}

void pmcpin_store_start(struct pmcpin_context *context)
{
	const struct pmcpin_pebs_counters *sampling = &context->program->sampling;
	struct store *store = this_cpu_ptr(&stores);
	size_t size = pmcpin_record_size(sampling->addressed);
	struct area *area = store->area;

	WARN_ON_ONCE(store->state != STORE_IDLE);
	describe_thread(store, context);
	store->overflowed = 0;
	store->atom = context->program->core_type->caps.uarch->atom;
	/* A batch should not overrun a small ring. */
	area->threshold =
		area->buffer + size * min(THRESHOLD_RECORDS, store->decoder.rb->capacity / 2);
	area->maximum = area->buffer + rounddown(BUFFER_SIZE, size) - size;

	store->found.enable = exchange(MSR_IA32_PEBS_ENABLE, 0);
	store->found.area = exchange(MSR_IA32_DS_AREA, (unsigned long)area);
	if (pmcpin_pebs.baseline && sampling->addressed)
		store->found.data = exchange(MSR_PEBS_DATA_CFG, DATA_MEMORY);
	store->found.vector = apic->read(APIC_LVTPC);
	/* From here on, a late NMI leaves the vector unmasked. */
	set_state(store, STORE_CHANGING);
	if (store->found.vector != APIC_DM_NMI)
		set_vector(APIC_DM_NMI);

	set_state(store, STORE_RUNNING);
	native_write_msr(MSR_IA32_PEBS_ENABLE, sampling->enable);
}

/* Whether a counter that is loaded with @value waits for one more event after its overflow. */
static bool waits(bool distributed, s64 value)
{
	return !distributed || -value < pmcpin_pebs.least_distance;
}

/*
 * What to load so that the record is made by the @due'th event from now, or as soon after as
 * can be: being armed cannot be restored, nor can some values.
 */
static s64 value_for(s64 due, s64 base, bool distributed, bool long_period)
{
	s64 value = min(waits(distributed, -due) - due, -1LL);

	if (!long_period)
		return value;
	/* Round to PEBS_MULTIPLE only if @base is a multiple of it, as on Broadwell. */
	return max(base, round_down(min(value, -(s64)PEBS_MIN_PERIOD),
				    base % PEBS_MULTIPLE ? 1 : PEBS_MULTIPLE));
}

static void rewrite(struct pmcpin_pmc *pmc, s64 value)
{
	pmc->raw = value & pmc->counter->mask;
	pmcpin_core_write(pmc->counter, pmc->raw);
}

/* The next sample is @delay events late. For each whole period of that, one is lost. */
static void set_delay(struct store *store, struct pmcpin_pmc *pmc, u64 delay, u32 period)
{
	if (unlikely(delay >= period)) {
		pmcpin_rb_begin(store->decoder.rb);
		pmcpin_rb_lose(store->decoder.rb, store->decoder.of[bit_of(pmc)].index,
			       delay / period);
		pmcpin_rb_end(store->decoder.rb);
		delay %= period;
	}
	pmc->delay = delay;
}

/* Ask after reading the counter: events may skid past its stop, and overflow it only then. */
static bool has_overflowed(const struct store *store, unsigned int bit)
{
	u64 status = native_read_msr(pmcpin_pmu.status_msr);

	barrier();
	return (status | READ_ONCE(store->overflowed)) & BIT_ULL(bit);
}

/*
 * Adds up a sampling counter, and leaves it with a value that can be restored and that makes
 * up for any earlier delay. Returns false if somebody has written to it.
 */
static bool account(struct store *store, const struct pmcpin_context *context,
		    struct pmcpin_pmc *pmc)
{
	const struct pmcpin_assignment *given = &context->set->page->counters[pmc - context->pmcs];
	unsigned int bit = bit_of(pmc), sign = pmc->counter->kept_width - 1;
	u64 records = store->decoder.of[bit].records;
	s64 base = sign_extend64(given->base, sign), loaded = sign_extend64(pmc->raw, sign);
	s64 now = sign_extend64(pmcpin_core_read(pmc->ecx), sign), next, due;
	bool distributed = -base == given->period;
	/* The events up to the next record. */
	s64 left = waits(distributed, records ? base : loaded) - now;
	s64 count = waits(distributed, loaded) - loaded - left + records * given->period;

	if (count < 0 || now < base || (now >= 0 && !has_overflowed(store, bit))) {
		rewrite(pmc, base);
		return false;
	}
	WRITE_ONCE(pmc->total, pmc->total + count);

	due = left - pmc->delay;
	next = value_for(due, base, distributed,
			 context->program->sampling.long_period & BIT_ULL(bit));
	set_delay(store, pmc, waits(distributed, next) - next - due, given->period);
	/* Even if it read the same: skid that takes it past zero with PEBS off would not arm it. */
	rewrite(pmc, next);
	return true;
}

/* Clears our bits of the global status. */
static void acknowledge(struct store *store)
{
	bool nmi_pending = READ_ONCE(store->nmi_pending);
	u64 status, ours;

	/* Set this first, so that an NMI that comes in between can clear it. */
	WRITE_ONCE(store->nmi_pending, true);
	barrier();
	status = native_read_msr(pmcpin_pmu.status_msr);
	if (!(status & STATUS_THRESHOLD) && !nmi_pending)
		WRITE_ONCE(store->nmi_pending, false);

	ours = status & (STATUS_THRESHOLD | store->decoder.counters);
	if (ours)
		native_write_msr(pmcpin_pmu.ack_msr, ours);
}

/* Also adds up the sampling counters. */
void pmcpin_store_stop(struct pmcpin_context *context)
{
	const struct pmcpin_pebs_counters *sampling = &context->program->sampling;
	struct store *store = this_cpu_ptr(&stores);
	u32 disturbed = 0;

	WARN_ON_ONCE(store->state != STORE_RUNNING);
	set_state(store, STORE_CHANGING);
	if (exchange(MSR_IA32_PEBS_ENABLE, 0) != sampling->enable)
		disturbed |= PMCPIN_DISTURBED_SELECTOR;
	drain(store);
	for (struct pmcpin_pmc *pmc = context->first; pmc != context->end; pmc++)
		if (sampling->counters & BIT_ULL(bit_of(pmc)) && !account(store, context, pmc))
			disturbed |= PMCPIN_DISTURBED_COUNTER;
	acknowledge(store);
	if (store->decoder.bad_record)
		disturbed |= PMCPIN_DISTURBED_COUNTER;
	set_state(store, STORE_IDLE);

	/* perf caches the first of these, and writes the second only when it takes the PMU. */
	if (pmcpin_pebs.baseline && sampling->addressed)
		exchange(MSR_PEBS_DATA_CFG, store->found.data);
	if (exchange(MSR_IA32_DS_AREA, store->found.area) != (unsigned long)store->area)
		disturbed |= PMCPIN_DISTURBED_SELECTOR;
	if (store->found.vector != APIC_DM_NMI)
		set_vector(store->found.vector);
	if (store->found.enable)
		native_write_msr(MSR_IA32_PEBS_ENABLE, store->found.enable);
	if (disturbed)
		pmcpin_set_disturb(context->set, disturbed);
}

/*
 * KVM turns off only the PEBS that perf knows of. Ours would go on inside a guest, and
 * write its records through the guest's page tables.
 */
void pmcpin_store_enter_guest(struct pmcpin_context *context)
{
	if (!pmcpin_is_counting(context))
		return;
	pmcpin_set_disturb(context->set, PMCPIN_DISTURBED_GUEST);
	pmcpin_switch_pause(context);
}

static void free_areas(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		vfree(per_cpu(stores, cpu).area);
}

int __init pmcpin_store_init(void)
{
	unsigned int cpu;
	int err;

	for_each_possible_cpu(cpu) {
		struct area *area = vzalloc_node(sizeof(*area), cpu_to_node(cpu));

		if (!area) {
			free_areas();
			return -ENOMEM;
		}
		/* The filter does not stop intel_bts, whose records then have to go somewhere. */
		area->bts.base = area->bts_buffer;
		area->bts.index = area->bts_buffer;
		area->bts.maximum = area->bts_buffer[2];
		area->bts.threshold = area->bts_buffer[3];
		area->base = area->buffer;
		area->index = area->buffer;
		per_cpu(stores, cpu).area = area;
	}
	err = register_nmi_handler(NMI_LOCAL, handle_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
	if (err)
		free_areas();
	return err;
}

void pmcpin_store_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	free_areas();
}
