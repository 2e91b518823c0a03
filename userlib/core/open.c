// SPDX-License-Identifier: MIT
/* Giving a set its events. Whatever can fail is done before the request that commits. */
#include <errno.h>
#include <stdlib.h>

#include "cpulist.h"
#include "device.h"
#include "error.h"
#include "events/table.h"
#include "set.h"
#include "valgrind.h"

/* A request to CONFIGURE or CHANGE. */
struct order {
	unsigned long command;
	uint64_t flags;
	struct pmcpin_batch *batch;
	const struct pmcpin_cpu *cpu; /* this machine's, unless the batch is raw */
	const struct cpus *cpus;      /* for a whole-CPU set */
	const struct pmcpin_sampling *sampling;
};

/* Sets the order's CPU, as pmcpin_cached_cpu() does. */
static struct pmcpin_set *create(struct order *order, struct pmcpin_cpu *room, int *err,
				 struct pmcpin_error *why)
{
	struct pmcpin_set *set = pmcpin_set_new(err, why);

	if (!set)
		return NULL;
	*err = pmcpin_cached_cpu(set->fd, &order->cpu, room, why);
	if (*err) {
		pmcpin_set_free(set);
		return NULL;
	}
	set->flags = (uint32_t)order->flags;
	set->by_ioctl = set->flags & PMCPIN_NO_RDPMC || pmcpin_on_valgrind();
	set->constrained = pmcpin_constrained(order->cpu);
	return set;
}

static inline int submit(int fd, const struct order *order, struct pmcpin_config *config,
			 struct pmcpin_error *why)
{
	int err;

	*config = (struct pmcpin_config){
		.request = { .size = sizeof(*config),
			     .flags = (uint32_t)order->flags,
			     .index = -1 },
		.counters = (uintptr_t)order->batch->counters,
		.counter_size = sizeof(struct pmcpin_counter),
		.nr_counters = order->batch->nr,
		.max_inheritors = order->flags >> 32,
		.cpus_size = order->cpus ? sizeof(*order->cpus) : 0,
		.cpus = (uintptr_t)order->cpus,
	};
	if ((order->flags & PMCPIN_INHERIT) && !config->max_inheritors)
		config->max_inheritors = PMCPIN_DEFAULT_INHERITORS;
	err = pmcpin_ioctl(fd, order->command, config);
	return err ? pmcpin_refused(fd, err, &config->request, order->batch, why) : 0;
}

/* If the module withholds a counter that the library chose, strike it out and say so. */
static bool withhold(struct pmcpin_info *info, const struct pmcpin_batch *batch,
		     const struct pmcpin_request *answer)
{
	struct pmcpin_core_info *core = info->cores;
	uint32_t index = answer->index;
	uint64_t mask;

	if (answer->reason != PMCPIN_REASON_WITHHELD || index >= batch->nr ||
	    batch->entries[index].event.pin != PMCPIN_NO_ECX)
		return false;
	while (core->type != PMCPIN_COUNT_TYPE(batch->counters[index].flags))
		core++;
	mask = counter_mask(batch->counters[index].ecx);
	core->general_withheld |= (uint32_t)mask;
	core->fixed_withheld |= mask >> FIXED_SHIFT;
	return true;
}

static __attribute__((noinline)) int place_and_submit(struct pmcpin_set *set,
						      const struct order *order,
						      struct pmcpin_error *why)
{
	const struct pmcpin_info *info = &order->cpu->info;
	struct pmcpin_config config;
	struct pmcpin_info narrowed;
	int err = order->sampling ?
			  pmcpin_sampling_prepare(set, order->batch, info, order->sampling, why) :
			  0;

	if (err)
		return err;
	do {
		err = pmcpin_batch_place(order->batch, info, set->flags, why);
		if (err)
			return err;
		if (order->sampling)
			pmcpin_sampling_apply(order->batch, order->sampling);
		err = submit(set->fd, order, &config, why);
		if (err && info != &narrowed) {
			narrowed = *info;
			info = &narrowed;
		}
	} while (err && withhold(&narrowed, order->batch, &config.request));
	return err;
}

static __attribute__((noinline)) int check_raw(int fd, struct pmcpin_batch *batch,
					       struct pmcpin_error *why)
{
	const struct pmcpin_cpu *cpu;
	struct pmcpin_cpu room;

	return pmcpin_cached_cpu(fd, &cpu, &room, why) ?: pmcpin_batch_check(batch, cpu, why);
}

static void discard(struct pmcpin_set *set, struct pmcpin_batch *batch)
{
	if (batch && batch->raw && !set->spare)
		set->spare = batch;
	else
		free(batch);
}

/* Consumes the order's batch. */
static int configure(struct pmcpin_set *set, const struct order *order, struct pmcpin_error *why)
{
	const struct pmcpin_assignment *assigned = set->page->counters;
	struct pmcpin_batch *batch = order->batch;
	struct pmcpin_config config;
	int err = 0;

	if (order->cpu) {
		err = place_and_submit(set, order, why);
	} else {
		if (batch_may_be_constrained(set->constrained, batch))
			err = check_raw(set->fd, batch, why);
		err = err ?: submit(set->fd, order, &config, why);
	}
	if (err) {
		discard(set, batch);
		return err;
	}
	discard(set, set->batch);
	set->batch = batch;
	for (size_t i = 0, nr = batch->nr; i < nr; i++) {
		set->ecx[i] = assigned[i].ecx;
		set->masks[i] = assigned[i].mask;
	}
	set->read = pmcpin_choose_reader(set, batch->nr);
	return 0;
}

/* Configure a set from create(), unless err says that making the batch failed. */
static int finish_open(struct pmcpin_set **result, struct pmcpin_set *set,
		       const struct order *order, int err, struct pmcpin_error *why)
{
	err = err ?: configure(set, order, why);
	if (err) {
		pmcpin_set_free(set);
		return err;
	}
	if (!(order->flags & PMCPIN_DETACHED))
		pmcpin_become_owner(set);
	*result = set;
	return 0;
}

/* A malformed list is the caller's to mend on any machine, so it outranks the machine's err. */
static int prefer_syntax(const char *events, size_t length, int err, struct pmcpin_error *why)
{
	struct pmcpin_batch *batch = NULL;
	struct pmcpin_error mistake;
	struct pmcpin_cpu cpu;
	int result;

	pmcpin_cpu_from_cpuid(&cpu, NULL);
	cpu.info.caller_type = cpu.info.cores[0].type;
	result = pmcpin_batch_parse(&batch, &cpu, events, length, &mistake);
	free(batch);
	if (!result || mistake.reason != PMCPIN_REASON_SYNTAX)
		return err;
	if (why)
		*why = mistake;
	return result;
}

static int open_string(struct pmcpin_set **set, const char *events, struct order *order,
		       struct pmcpin_error *why)
{
	struct pmcpin_cpu room;
	int length = pmcpin_check_string(events, why), err = length;
	struct pmcpin_set *made = length < 0 ? NULL : create(order, &room, &err, why);

	*set = NULL;
	if (!made)
		return length < 0 ? length : prefer_syntax(events, length, err, why);
	/* A hybrid's description is never the shared one. */
	if (order->cpus && is_hybrid(order->cpu))
		room.info.caller_type = pmcpin_type_of_cpus(&room.info, order->cpus);
	err = pmcpin_batch_parse(&order->batch, order->cpu, events, length, why);
	return finish_open(set, made, order, err, why);
}

int pmcpin_open(struct pmcpin_set **set, const char *events, uint64_t flags,
		struct pmcpin_error *why)
{
	struct order order = { .command = PMCPIN_IOC_CONFIGURE, .flags = flags };

	return open_string(set, events, &order, why);
}

int pmcpin_open_raw(struct pmcpin_set **set, const struct pmcpin_counter *counters, size_t n,
		    uint64_t flags, struct pmcpin_error *why)
{
	struct pmcpin_cpu room;
	struct order order = { .command = PMCPIN_IOC_CONFIGURE, .flags = flags };
	int err = pmcpin_batch_raw(&order.batch, counters, n, why);
	struct pmcpin_set *made = err ? NULL : create(&order, &room, &err, why);

	*set = NULL;
	if (!made) {
		free(order.batch);
		return err;
	}
	order.cpu = NULL;
	return finish_open(set, made, &order, 0, why);
}

static int open_list(struct pmcpin_set **set, const struct pmcpin_list *list,
		     const unsigned int *subset, size_t n, struct order *order,
		     struct pmcpin_error *why)
{
	struct pmcpin_cpu room;
	int err;
	struct pmcpin_set *made = create(order, &room, &err, why);

	*set = NULL;
	if (!made)
		return err;
	err = pmcpin_list_check_cpu(list, order->cpu, why) ?:
		      pmcpin_batch_copy(&order->batch, list, subset, n, why);
	return pmcpin_list_blame(list, subset, finish_open(set, made, order, err, why), why);
}

int pmcpin_open_list(struct pmcpin_set **set, const struct pmcpin_list *list,
		     const unsigned int *subset, size_t n, uint64_t flags, struct pmcpin_error *why)
{
	struct order order = { .command = PMCPIN_IOC_CONFIGURE, .flags = flags };

	return open_list(set, list, subset, n, &order, why);
}

int pmcpin_open_sampling(struct pmcpin_set **set, const char *events,
			 const struct pmcpin_sampling *sampling, uint64_t flags,
			 struct pmcpin_error *why)
{
	struct order order = { .command = PMCPIN_IOC_CONFIGURE,
			       .flags = flags,
			       .sampling = sampling };

	*set = NULL;
	return pmcpin_sampling_check(sampling, why) ?: open_string(set, events, &order, why);
}

int pmcpin_open_list_sampling(struct pmcpin_set **set, const struct pmcpin_list *list,
			      const unsigned int *subset, size_t n,
			      const struct pmcpin_sampling *sampling, uint64_t flags,
			      struct pmcpin_error *why)
{
	struct order order = { .command = PMCPIN_IOC_CONFIGURE,
			       .flags = flags,
			       .sampling = sampling };

	*set = NULL;
	return pmcpin_sampling_check(sampling, why) ?: open_list(set, list, subset, n, &order, why);
}

static int order_cpus(struct order *order, struct cpus *mask, const char *cpus, uint64_t flags,
		      struct pmcpin_error *why)
{
	int nr = pmcpin_parse_cpus(cpus, mask, sizeof(*mask), why);

	*order = (struct order){
		.command = PMCPIN_IOC_CONFIGURE,
		.flags = flags | PMCPIN_WHOLE_CPU,
		.cpus = mask,
	};
	return nr < 0 ? nr : 0;
}

int pmcpin_open_cpus(struct pmcpin_set **set, const char *events, const char *cpus, uint64_t flags,
		     struct pmcpin_error *why)
{
	struct cpus mask;
	struct order order;

	*set = NULL;
	return order_cpus(&order, &mask, cpus, flags, why) ?: open_string(set, events, &order, why);
}

int pmcpin_open_list_cpus(struct pmcpin_set **set, const struct pmcpin_list *list,
			  const unsigned int *subset, size_t n, const char *cpus, uint64_t flags,
			  struct pmcpin_error *why)
{
	struct cpus mask;
	struct order order;

	*set = NULL;
	return order_cpus(&order, &mask, cpus, flags, why) ?:
		       open_list(set, list, subset, n, &order, why);
}

/* The module would refuse too, but only after we had touched the owner's lists. */
static int check_owner(const struct pmcpin_set *set, struct pmcpin_error *why)
{
	static const struct pmcpin_request answer = { .reason = PMCPIN_REASON_NOT_OWNER,
						      .index = -1 };

	return set == pmcpin_owned ? 0 : pmcpin_refused(set->fd, -EPERM, &answer, NULL, why);
}

int pmcpin_change(struct pmcpin_set *set, const char *events, struct pmcpin_error *why)
{
	struct pmcpin_cpu room;
	struct order order = { .command = PMCPIN_IOC_CHANGE };
	int length = check_owner(set, why) ?: pmcpin_check_string(events, why), err;

	if (length < 0)
		return length;
	prepare_recorders(set, STEP_CHANGE);
	err = pmcpin_cached_cpu(set->fd, &order.cpu, &room, why) ?:
		      pmcpin_batch_parse(&order.batch, order.cpu, events, length, why);
	return err ?: configure(set, &order, why);
}

int pmcpin_change_raw(struct pmcpin_set *set, const struct pmcpin_counter *counters, size_t n,
		      struct pmcpin_error *why)
{
	struct order order = { .command = PMCPIN_IOC_CHANGE };
	int err = check_owner(set, why) ?: pmcpin_batch_raw(&set->spare, counters, n, why);

	if (err)
		return err;
	prepare_recorders(set, STEP_CHANGE);
	order.batch = set->spare;
	set->spare = NULL;
	return configure(set, &order, why);
}
