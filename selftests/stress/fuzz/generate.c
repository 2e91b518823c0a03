// SPDX-License-Identifier: GPL-2.0
/* Generates a request, mostly a valid one, and lays it out in memory. */
#include <sys/mman.h>

#include "flaws.h"
#include "generate.h"
#include "lib/cpus.h"

bool whole_cpu_phase;

struct arena *arena_create(void)
{
	struct arena *arena = mmap(NULL, sizeof(*arena), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(arena != MAP_FAILED, "mmap: %m");
	CHECK(!mprotect(arena->hole, PAGE, PROT_NONE), "%m");
	CHECK(!mprotect(arena->read_only, PAGE, PROT_READ), "%m");
	return arena;
}

static uint64_t random_bit(unsigned int width)
{
	return 1ULL << random_below(width);
}

/* Somewhere, each of these needs a value, a second counter, or SMT to be off. */
static void make_special(struct pmcpin_counter *counter)
{
	counter->config =
		ONE_OF(0x01b7, 0x01bb, 0x012a, 0x012b, 0x01cd, 0x01c6, 0x05d0, 0x81d0, 0xff03);
	counter->aux = counter->config > 0x8000 ? 0 : ONE_OF(0, 4, 4, 4, 5, random_bits());
}

static void add_events(struct call *call, const struct plan *plan, uint32_t type)
{
	unsigned int first = random_below(plan->nr), nr = 1 + random_below(plan->nr);
	uint32_t *i = &call->config.nr_counters;

	for (; nr-- && *i < PMCPIN_MAX_COUNTERS - 1; ++*i) {
		unsigned int n = (first + nr) % plan->nr;
		struct pmcpin_counter *counter = &call->counters[*i];
		const struct event **event = &call->events[*i];

		*counter = plan->counters[n];
		*event = plan->events[n];
		if (one_in(8))
			counter->flags = random_bits() & COUNTER_FLAGS;
		counter->flags |= PMCPIN_COUNT_ON(type);
		if (counter->flags & PMCPIN_COUNT_PRESET)
			counter->preset =
				ONE_OF(0, -1ULL - random_below(9999), INT32_MAX, random_bits());
		if (counter->flags & PMCPIN_COUNT_KERNEL)
			*event = NULL;

		if (n < plan->nr_general && one_in(16)) {
			make_special(counter);
			*event = NULL;
		} else if (n < plan->nr_general) {
			n = random_below(plan->nr_general);
			counter->config = plan->counters[n].config;
			*event = *event ? plan->events[n] : NULL;
		} else if (counter->ecx == PMCPIN_SLOTS && one_in(2)) {
			call->counters[++*i] =
				(struct pmcpin_counter){ PMCPIN_METRICS, PMCPIN_COUNT_ON(type) };
		}
	}
}

/* Mostly for the type that the events would take anyway, and now and then for all. */
static void generate_events(struct call *call)
{
	bool for_all = one_in(is_whole(call) ? 2 : 8);
	unsigned int first = random_below(machine.nr_core_types);
	uint32_t implied = implied_type(call);

	if (machine.cores[first].type != implied && !one_in(4))
		first = (first + 1) % machine.nr_core_types;
	call->config.counter_size = sizeof(struct pmcpin_counter);
	for (unsigned int i = 0; i < (for_all ? machine.nr_core_types : 1); i++) {
		unsigned int n = (first + i) % machine.nr_core_types;
		uint32_t type = machine.cores[n].type;
		bool all = call->set_flags & PMCPIN_NO_RDPMC || one_in(16);

		add_events(call, &plans[n][all],
			   (type == implied || !implied) && one_in(4) ? 0 : type);
	}
}

static bool may_sample(const struct call *call)
{
	return call->op == CONFIGURE && !is_whole(call) && !machine.pebs.reason;
}

/* The first counter mostly samples what can be predicted. */
static void generate_samplers(struct call *call)
{
	for (unsigned int i = 0; i < call->config.nr_counters; i += 1 + random_below(8)) {
		struct pmcpin_counter *counter = &call->counters[i];

		call->events[i] = NULL;
		counter->flags &= one_in(16) ? ~0U : PMCPIN_COUNT_ON(0xf);
		counter->flags |= PMCPIN_COUNT_SAMPLE;
		counter->preset = ONE_OF(PERIOD, 1009, 100003, 100003, 100003, PMCPIN_MAX_PERIOD,
					 127 + one_in(2));
		if (!i && counter->ecx < PMCPIN_METRICS && !one_in(4)) {
			counter->config = predictable[type_of(call, 0)];
			counter->aux = 0;
			counter->preset = PERIOD;
		}
		if (one_in(2))
			break;
	}
}

static void generate_cpus(struct call *call)
{
	call->config.cpus_size = ONE_OF(sizeof(call->cpus), sizeof(call->cpus), 1, 7, PAGE);
	if (call->caller.cpu >= 0 && !one_in(4))
		CPU_SET(call->caller.cpu, &call->cpus);
	while (!CPU_COUNT(&call->cpus) || one_in(4))
		CPU_SET(cpu_number(random_bits()), &call->cpus);
	if (one_in(32))
		CPU_SET(random_below(CPU_SETSIZE), &call->cpus);
	if (one_in(32))
		CPU_ZERO(&call->cpus);
}

static uint32_t generate_filter(void)
{
	uint32_t any = random_bits() & BRANCH_FLAGS, plain = any & ~PMCPIN_BRANCHES_CALL_STACK;

	return ONE_OF(0, any, plain, plain, plain & ~BRANCH_MODES,
		      PMCPIN_BRANCHES_CALL_STACK | (any & PMCPIN_BRANCHES_NO_HISTORY));
}

static void generate_flags(struct call *call)
{
	uint32_t flags = random_bits() & ops[call->op].flags & ~PMCPIN_WHOLE_CPU;

	if (call->op == BRANCHES) {
		call->config.request.flags = generate_filter();
		return;
	}
	if (call->op == SNAPSHOT)
		flags = ONE_OF(0, flags, PMCPIN_SNAPSHOT_NEWEST(random_below(PMCPIN_MAX_BRANCHES)));
	if (one_in(2))
		flags &= ~PMCPIN_NO_RDPMC;
	if (call->op == CONFIGURE && whole_cpu_phase != one_in(32)) {
		flags = (flags & ~THREAD_FLAGS) | PMCPIN_WHOLE_CPU;
		generate_cpus(call);
	}
	if (flags & PMCPIN_STOPPED || !(flags & PMCPIN_KEEP_ON_EXEC))
		flags &= ~PMCPIN_START_ON_EXEC;
	if (flags & PMCPIN_INHERIT)
		call->config.max_inheritors =
			one_in(2000) ? PMCPIN_MAX_INHERITORS : ONE_OF(0, 1, 2, 64, 64, 100);
	call->config.request.flags = flags;
	if (call->op == CONFIGURE)
		call->set_flags = flags;
}

static void mutate_header(struct call *call)
{
	struct pmcpin_request *request = &call->config.request;

	switch (random_below(3)) {
	case 0:
		request->size = ONE_OF(0, request->size - 1, request->size + 1, request->size + 64,
				       PAGE, PAGE + 1, random_below(PAGE), random_bits());
		break;
	case 1:
		request->flags ^= random_bit(ONE_OF(8, 32));
		break;
	default:
		request->reason = random_bits();
		request->index = (int32_t)random_bits();
	}
}

static void mutate_config(struct pmcpin_config *config)
{
	switch (random_below(4)) {
	case 0:
		config->counter_size = ONE_OF(0, 31, 33, 40, 64, PAGE, PAGE + 1, 1U << 31, ~0U);
		break;
	case 1:
		config->nr_counters = ONE_OF(0, config->nr_counters + 1, PMCPIN_MAX_COUNTERS,
					     PMCPIN_MAX_COUNTERS + 1, 1U << 27, ~0U);
		break;
	case 2:
		config->max_inheritors = ONE_OF(1, PMCPIN_MAX_INHERITORS + 1, 1U << 31, ~0U);
		break;
	default:
		config->cpus_size = ONE_OF(0, PAGE + 1, random_bit(32));
	}
}

static void mutate_counter(struct call *call)
{
	unsigned int i = random_below(plans[0][1].nr);
	struct pmcpin_counter *counter = &call->counters[i];

	call->events[i] = NULL;
	switch (random_below(6)) {
	case 0:
		counter->ecx = ONE_OF(PMCPIN_PMC(random_below(34)), PMCPIN_FIXED(random_below(34)),
				      call->counters[0].ecx, PMCPIN_METRICS,
				      counter->ecx ^ random_bit(32), ~0U);
		break;
	case 1:
		counter->flags ^= random_bit(ONE_OF(4, 13, 32));
		break;
	case 2:
		counter->config ^= random_bit(64);
		break;
	case 3:
		counter->config = random_bits() & machine.cores[0].config_bits;
		break;
	case 4:
		counter->aux = random_bit(64);
		break;
	default:
		counter->preset = random_bits();
	}
}

/* Writes a structure that claims @room bytes. Returns whether it put junk in the excess. */
static bool lay_out(char *to, const void *from, size_t size, size_t room)
{
	memset(to, 0, room);
	memcpy(to, from, size);
	if (room <= size || !one_in(4))
		return false;
	to[size + random_below(room - size)] = 1;
	return true;
}

static uintptr_t bad_address(const struct arena *arena)
{
	return ONE_OF(0, (uintptr_t)arena->hole, 1ULL << 63, -PAGE, -1ULL);
}

static void lay_out_cpus(struct call *call, struct arena *arena)
{
	size_t size = call->config.cpus_size;

	if (size < sizeof(call->cpus))
		memset((char *)&call->cpus + size, 0, sizeof(call->cpus) - size);
	memset(arena->cpus, 0, sizeof(arena->cpus));
	memcpy((void *)(uintptr_t)call->config.cpus, &call->cpus, sizeof(call->cpus));
	call->flaws |= cpus_flaws(call);
	if (size && one_in(40)) {
		call->config.cpus = bad_address(arena);
		call->bad_pointer = true;
	}
}

static void lay_out_events(struct call *call, struct arena *arena)
{
	struct pmcpin_config *config = &call->config;
	size_t size = config->counter_size;
	char *to = arena->counters + random_below(8);

	config->counters = (uintptr_t)to;
	if (is_whole(call) || one_in(200))
		config->cpus = (uintptr_t)arena->cpus + random_below(8);
	call->flaws |= config_flaws(config);
	if (call->flaws)
		return;

	if (call->op == CONFIGURE)
		call->set_flags = config->request.flags;
	if (is_whole(call))
		lay_out_cpus(call, arena);
	if (one_in(40)) {
		config->counters = bad_address(arena);
		call->bad_pointer = true;
	}
	for (unsigned int i = 0; i < config->nr_counters; i++) {
		call->counter_flaws[i] = counter_flaws(call, i);
		if (lay_out(to + i * size, &call->counters[i], sizeof(call->counters[i]), size))
			call->counter_flaws[i] |= REASON(MALFORMED);
	}
}

static void lay_out_argument(struct call *call, struct arena *arena)
{
	const struct pmcpin_request *request = &call->config.request;
	size_t known = ops[call->op].size, room = request->size;
	char *to = arena->argument + random_below(8);

	if (room < (ops[call->op].first_size ?: known) || room > PAGE ||
	    request->flags & ~ops[call->op].flags) {
		call->flaws |= REASON(MALFORMED);
		room = known;
	}
	if (has_events(call))
		lay_out_events(call, arena);

	memset(to, CANARY, room + 1);
	if (has_answer(call))
		memcpy(to, request, sizeof(*request));
	else if (lay_out(to, &call->config, known, room))
		call->flaws |= REASON(MALFORMED);
	call->argument = to;
	if (!one_in(30))
		return;

	/* No memory, or memory that ends too soon, or none for the answer. */
	call->bad_pointer = true;
	if (one_in(2)) {
		call->argument = (void *)bad_address(arena);
	} else if (!one_in(8)) {
		room = random_below(room);
		call->argument = memmove(arena->hole - room, to, room);
	} else {
		CHECK(!mprotect(arena->read_only, PAGE, PROT_READ | PROT_WRITE), "%m");
		call->argument = memcpy(arena->read_only, to, room);
		CHECK(!mprotect(arena->read_only, PAGE, PROT_READ), "%m");
	}
}

/* Near ours, but of our type only: the kernel itself serves some numbers of other types. */
static uint32_t unknown_command(void)
{
	uint32_t command = ops[random_below(UNKNOWN)].command;

	return one_in(2) ? command ^ random_bit(16) << _IOC_SIZESHIFT :
			   command | (0x80 + random_below(0x80));
}

void call_generate(struct call *call, struct arena *arena)
{
	enum op op = call->op;

	call->command = op == UNKNOWN ? unknown_command() : ops[op].command;
	call->config.request.size = ops[op].size;
	if (!ops[op].size) {
		call->argument = one_in(20) ? (void *)random_bit(64) : NULL;
		return;
	}

	generate_flags(call);
	if (has_events(call))
		generate_events(call);
	if (has_events(call) && one_in(may_sample(call) ? 3 : 16))
		generate_samplers(call);
	while (one_in(has_events(call) ? 3 : 6)) {
		if (!has_events(call) || one_in(4))
			mutate_header(call);
		else if (one_in(3))
			mutate_config(&call->config);
		else
			mutate_counter(call);
	}
	lay_out_argument(call, arena);
}
