// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "util/cli.h"
#include "event_options.h"

void add_event_option(struct event_options *options, int letter, const char *argument)
{
	options->given =
		must(reallocarray(options->given, options->nr + 1, sizeof(*options->given)));
	options->given[options->nr++] = (struct event_option){ letter, argument };
}

struct pmcpin_list *read_events(struct event_options *options, const struct pmcpin_cpu *cpu,
				uint32_t type)
{
	struct pmcpin_list *list;
	struct pmcpin_error why;
	int err = type == FOR_BARE_READS ?
			  pmcpin_list_new(&list, cpu, &why) :
			  pmcpin_list_new_for(&list, cpu, type, PMCPIN_NO_RDPMC, &why);

	for (size_t i = 0; i < options->nr && !err; i++) {
		const struct event_option *option = &options->given[i];

		if (option->letter == 'f')
			err = pmcpin_list_add_file(list, option->argument, &why);
		else
			err = pmcpin_list_add(list, option->argument, &why);
	}
	if (err)
		die("%s", why.text);
	free(options->given);
	*options = (struct event_options){};
	return list;
}

unsigned int select_run(const struct pmcpin_list *list, const unsigned int *runs, unsigned int run,
			unsigned int *subset)
{
	unsigned int nr = 0;

	for (uint32_t type = 0; type <= PMCPIN_MAX_CORE_TYPES; type++) {
		for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
			if (runs[i] == run && pmcpin_list_event(list, i)->type == type)
				subset[nr++] = i;
		}
	}
	return nr;
}
