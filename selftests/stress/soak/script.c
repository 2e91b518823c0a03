// SPDX-License-Identifier: GPL-2.0
/* Random sequences of system calls for workload_hooked(), and what a set counts of them. */
#include <signal.h>

#include "script.h"

void script_init(struct script *script, int fd)
{
	*script = (struct script){
		.turns = random_below(MAX_TURNS),
		.fd = fd,
		.copies = 1,
		.totals.request.size = sizeof(script->totals),
	};
	for (unsigned int i = 0; i < SOAK_CPUS; i++)
		script->cpus[i] = cpu_only(i);
}

void add_hook(struct script *script, enum action action, struct hook hook)
{
	CHECK(script->nr < MAX_HOOKS, "the script is too long");
	hook.next = &script->hooks[(script->nr + 1) % MAX_HOOKS];
	script->hooks[script->nr++] = hook;
	if (script->running)
		script->counted += script->copies;
	did(action);
}

static void add_request(struct script *script, enum action action, long request, void *argument)
{
	add_hook(script, action,
		 (struct hook){ SYS_ioctl, { script->fd, request, (long)argument } });
}

void add_start(struct script *script)
{
	add_request(script, DID_START, PMCPIN_IOC_START, NULL);
	script->running = true;
}

static void add_stop(struct script *script)
{
	add_request(script, DID_STOP, PMCPIN_IOC_STOP, NULL);
	script->running = false;
}

static void add_reset(struct script *script)
{
	add_request(script, DID_RESET, PMCPIN_IOC_RESET, NULL);
	script->counted = 0;
}

/* Something that must make no difference. A move to a CPU that is offline just fails. */
static void add_detour(struct script *script)
{
	if (one_in(8))
		add_request(script, DID_OWN_TOTALS, PMCPIN_IOC_TOTALS, &script->totals);
	else if (one_in(2))
		add_hook(script, DID_YIELD, hook_yield(NULL));
	else
		add_hook(script, DID_MIGRATE,
			 hook_move(&script->cpus[random_below(SOAK_CPUS)], NULL));
}

void add_detours(struct script *script, unsigned int most)
{
	for (unsigned int n = 1 + random_below(most); n; n--)
		add_detour(script);
}

void add_session(struct script *script)
{
	add_start(script);
	for (unsigned int n = random_below(16); n; n--) {
		if (one_in(12))
			add_reset(script);
		else if (one_in(4))
			(one_in(3) ? add_stop : add_start)(script);
		else
			add_detour(script);
	}
	add_stop(script);
}

void add_signal(struct script *script, int number)
{
	add_hook(script, DID_SIGNAL, (struct hook){ SYS_tgkill, { getpid(), gettid(), number } });
}

void add_fork(struct script *script)
{
	add_hook(script, DID_FORK, (struct hook){ SYS_fork });
	script->copies *= 2;
}

void add_exit(struct script *script)
{
	add_hook(script, DID_EXIT, (struct hook){ SYS_exit_group });
}

void script_run(const struct script *script)
{
	workload_hooked(script->nr, script->turns, script->hooks);
}

uint64_t script_count(const struct script *script, const struct event *event)
{
	return hooked_count(event, script->counted, script->turns);
}
