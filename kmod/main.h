/* SPDX-License-Identifier: GPL-2.0 */
/* The parts that only main.c names: Linux calls them, or the table of hooks does. */
#ifndef PMCPIN_MAIN_H
#define PMCPIN_MAIN_H

struct pmcpin_context;

int pmcpin_device_init(void);
void pmcpin_device_exit(void);
int pmcpin_guests_init(void);
void pmcpin_guests_exit(void);
int pmcpin_hotplug_init(void);
void pmcpin_hotplug_exit(void);

/* slow_load.c */
void pmcpin_slow_load(struct pmcpin_context *context);
void pmcpin_topdown_load(struct pmcpin_context *context);
void pmcpin_topdown_save(struct pmcpin_context *context);

#endif /* PMCPIN_MAIN_H */
