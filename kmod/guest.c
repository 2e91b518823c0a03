// SPDX-License-Identifier: GPL-2.0
/* Prepares a CPU for entering a KVM guest. KVM may be loaded at any time. */

#include <linux/module.h>
#include <linux/tracepoint.h>

#include "main.h"
#include "set/cpu.h"
#include "set/set.h"

struct kvm_vcpu;

/* Set and cleared before the module's notifier exists, by that notifier, and after it. */
static struct tracepoint *kvm_entry;

static void probe_entry(void *data, KVM_ENTRY_ARGS)
{
	struct pmcpin_context *context = pmcpin_current_context();

	/* The guest's user mode would move counters that were left on. */
	if (context)
		pmcpin_call_hooks(context, HOOK_ENTER_GUEST);
	else
		pmcpin_cpu_settle(this_cpu_ptr(&pmcpin_cpu));
}

static void attach(struct tracepoint *tracepoint, void *unused)
{
	if (kvm_entry || strcmp(tracepoint->name, "kvm_entry"))
		return;
	if (tracepoint_probe_register(tracepoint, probe_entry, NULL))
		pr_err("cannot probe kvm_entry; do not sample a virtual machine, or record its branches\n");
	else
		kvm_entry = tracepoint;
}

static void detach(struct tracepoint *tracepoint)
{
	if (!tracepoint || tracepoint != kvm_entry)
		return;
	tracepoint_probe_unregister(tracepoint, probe_entry, NULL);
	kvm_entry = NULL;
}

static int module_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct module *module = ((struct tp_module *)data)->mod;

	for (unsigned int i = 0; i < module->num_tracepoints; i++) {
		struct tracepoint *tracepoint = tracepoint_ptr_deref(&module->tracepoints_ptrs[i]);

		if (event == MODULE_STATE_COMING)
			attach(tracepoint, NULL);
		else if (event == MODULE_STATE_GOING)
			detach(tracepoint);
	}
	return NOTIFY_OK;
}

/* It is also told of the modules that are there when it comes and goes. */
static struct notifier_block notifier = { .notifier_call = module_event };

static void detach_for_good(void)
{
	detach(kvm_entry);
	tracepoint_synchronize_unregister();
}

int __init pmcpin_guests_init(void)
{
	int err;

	for_each_kernel_tracepoint(attach, NULL);
	err = register_tracepoint_module_notifier(&notifier);
	if (err)
		detach_for_good();
	return err;
}

void pmcpin_guests_exit(void)
{
	unregister_tracepoint_module_notifier(&notifier);
	detach_for_good();
}
