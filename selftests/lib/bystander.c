// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bystander.h"
#include "cpus.h"
#include "plan.h"
#include "rdpmc.h"
#include "workload.h"

#define TURNS 10000

struct errand {
	unsigned int cpu;
	bool (*action)(void *argument);
	void *argument;
	bool done;
};

static void *run(void *argument)
{
	struct errand *errand = argument;

	errand->done = !cpu_pin(errand->cpu) && errand->action(errand->argument);
	return NULL;
}

bool bystander_does(unsigned int cpu, bool (*action)(void *), void *argument)
{
	struct errand errand = { cpu, action, argument };
	pthread_t thread;

	return !pthread_create(&thread, NULL, run, &errand) && !pthread_join(thread, NULL) &&
	       errand.done;
}

static bool faults_as(void *expected)
{
	return rdpmc_faults(PMCPIN_PMC(0)) == *(bool *)expected;
}

static bool child_faults_as(unsigned int cpu, bool expected)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(cpu_pin(cpu) || !faults_as(&expected));
	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

/* The thread goes first: without a change of address space, the kernel leaves CR4 alone. */
static bool both_fault_as(unsigned int cpu, bool expected)
{
	bool thread = bystander_does(cpu, faults_as, &expected);
	bool child = child_faults_as(cpu, expected);

	if (!thread || !child)
		fprintf(stderr, "# rdpmc %s in a %s on CPU %d\n", expected ? "works" : "faults",
			thread ? "child" : "sibling thread", cpu_number(cpu));
	return thread && child;
}

bool bystanders_can_read(unsigned int cpu)
{
	return both_fault_as(cpu, false);
}

bool bystanders_fault(unsigned int cpu)
{
	return both_fault_as(cpu, true);
}

bool action_work(void *unused)
{
	workload(TURNS);
	return true;
}

bool action_other_set(void *unused)
{
	struct plan plan;

	return !plan_all(&plan, 1) && action_plan(&plan);
}

bool action_plan(void *plan)
{
	struct pmcpin_set *set;
	bool counting;

	if (plan_open(plan, &set, 0))
		return false;
	counting = plan_is_counting(plan);
	return !pmcpin_close(set) && counting;
}
