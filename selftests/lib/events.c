// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <inttypes.h>
#include <linux/pmcpin.h>
#include <stdarg.h>
#include <stdio.h>

#include "cpus.h"
#include "events.h"
#include "machine.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* What compiled code around a workload may count as much as, in turns. */
#define GLUE_TURNS 500

/* The model's cycles are 3 per instruction and 1 per near taken branch. */
#define CYCLES		 .per_turn = 3 * 13 + 7, .per_round = 3 * 15 + 4, .timed = true
#define REFERENCE_CYCLES .per_turn = 2 * 13, .per_round = 2 * 15, .timed = true

/* Only the first three are architectural. The others change meaning between real cores. */
#define INTEL_ARCHITECTURAL 3

#define INSTRUCTIONS	.per_turn = 13, .per_round = 15
#define BAD_SPECULATION .per_turn = 47, .per_round = 25, .timed = true

/* clang-format off */
#define INTEL(taken, conditional, another, calls, returns) {	\
	{ "instructions", 0x00c0, INSTRUCTIONS },		\
	{ "branches", 0x00c4, 11, 6 },				\
	{ "cycles", 0x003c, CYCLES },				\
	{ "taken branches", taken, 7, 4 },			\
	{ conditional },					\
	{ another },						\
	{ "calls", calls, 3, 1 },				\
	{ "returns", returns, 2, 1 },				\
}

/* clang-format on */

#define CONDITIONAL(config) "conditional branches", config, 5, 2
#define BACK_END	    "back-end bound", 0x02a4, 99, 69, true
#define NOT_TAKEN	    "branches not taken", 0x10c4, 4, 1
#define WASTED		    "bad speculation", 0x0073, BAD_SPECULATION

static const struct event skylake[] = INTEL(0x20c4, CONDITIONAL(0x01c4), NOT_TAKEN, 0x02c4, 0x08c4);
static const struct event golden_cove[] =
	INTEL(0x20c4, CONDITIONAL(0x11c4), NOT_TAKEN, 0x02c4, 0x08c4);
static const struct event lion_cove[] =
	INTEL(0x20c4, CONDITIONAL(0x100000011c4), NOT_TAKEN, 0x02c4, 0x08c4);
/* Tests compare with perf. An older one drops the second unit mask on a model that it lacks. */
static const struct event unknown[] = INTEL(0x20c4, BACK_END, NOT_TAKEN, 0x02c4, 0x08c4);
static const struct event atom[] = INTEL(0xc0c4, CONDITIONAL(0x7ec4), WASTED, 0xf9c4, 0xf7c4);

static const struct event amd[] = {
	{ "instructions", 0xc0, INSTRUCTIONS },
	{ "branches", 0xc2, 11, 6, false },
	{ "cycles", 0x76, CYCLES },
	{ "taken branches", 0xc4, 7, 5, false }, /* far ones too */
	{ "returns", 0xc8, 2, 1, false },
	{ "conditional branches", 0xd1, 5, 2, false },
};

static const struct event fixed[] = {
	{ "instructions", 0x00c0, INSTRUCTIONS },
	{ "cycles", 0x003c, CYCLES },
	{ "reference cycles", 0x0300, REFERENCE_CYCLES },
	{ "slots", 0x0400, 266, 208, true },
	{ WASTED },
	{ "front-end bound", 0x019c, 68, 54, true },
	{ "retiring", 0x02c2, 52, 60, true },
};

const struct event flops_event = { "floating-point operations", 0x0f03, 44, 46 };

static bool is_intel(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(0, eax, ebx, ecx, edx);
	return ebx == signature_INTEL_ebx;
}

unsigned int nr_general_events(void)
{
	if (!is_intel())
		return ARRAY_SIZE(amd);
	return emulated() ? ARRAY_SIZE(skylake) : INTEL_ARCHITECTURAL;
}

static const struct event *intel_events(void)
{
	unsigned int version = cpu_perfmon_version();

	if (cpu_type() == PMCPIN_CPU_ATOM)
		return atom;
	if (machine_is("perfmon6"))
		return unknown;
	return version < 5 ? skylake : version == 5 ? golden_cove : lion_cove;
}

const struct event *general_event(unsigned int index)
{
	return &(is_intel() ? intel_events() : amd)[index % nr_general_events()];
}

const struct event *fixed_event(unsigned int n)
{
	return n < ARRAY_SIZE(fixed) ? &fixed[n] : NULL;
}

struct event instructions_times(const char *name, uint64_t config, unsigned int times)
{
	return (struct event){ name, config, fixed->per_turn * times, fixed->per_round * times };
}

struct event aux_event(uint64_t config, uint64_t aux)
{
	unsigned int times = 0;

	for (; aux; aux >>= 8)
		times += aux & 0xff;
	return instructions_times("an auxiliary event", config, times);
}

static bool count_within(const struct event *event, uint64_t low, uint64_t high, uint64_t seen)
{
	if (!emulated()) {
		uint64_t tolerance = low / 100 * (1 + event->percent) + SILICON_SLACK;

		if (event->timed) {
			low = low > 0;
			high = INT64_MAX;
		} else {
			low = low > tolerance ? low - tolerance : 0;
			high += tolerance;
		}
	}
	if (low <= seen && seen <= high)
		return true;
	fprintf(stderr,
		"# %s (%#" PRIx64 "): counted %" PRId64 ", expected %" PRIu64 " to %" PRIu64 "\n",
		event->name, event->config, seen, low, high);
	return false;
}

bool count_is(const struct event *event, uint64_t expected, uint64_t seen)
{
	return count_within(event, expected, expected, seen);
}

bool count_is_turns(const struct event *event, uint64_t turns, uint64_t seen)
{
	return count_is(event, turns * event->per_turn, seen);
}

bool count_is_about(const struct event *event, uint64_t expected, uint64_t seen)
{
	return count_within(event, expected, expected + GLUE_TURNS * event->per_turn, seen);
}

bool count_is_about_turns(const struct event *event, uint64_t turns, uint64_t seen)
{
	return count_is_about(event, turns * event->per_turn, seen);
}

bool cpu_count_is_about(const struct event *event, uint64_t expected, uint64_t seen)
{
	if (in_test_machine())
		return count_is_about(event, expected, seen);
	return count_within(event, expected, expected + OTHER_PROGRAMS, seen);
}

void note_figure(const char *format, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "# %s%s\n", emulated() ? "" : "note: ", text);
}
