// SPDX-License-Identifier: GPL-2.0
/* Checks at load that the scheme of pce.h can work on this machine. */

#include <linux/printk.h>
#include <linux/smp.h>

#include "pce.h"

static void __init find_marker(void *found)
{
	unsigned long cr4;

	if (pmcpin_pce_state(&cr4) == PCE_OURS)
		WRITE_ONCE(*(bool *)found, true);
}

int __init pmcpin_pce_init(void)
{
	bool found = false;

	if (boot_cpu_has(X86_FEATURE_XENPV)) {
		pr_err("a Xen PV guest does not own CR4; use bare metal or an HVM guest\n");
		return -EOPNOTSUPP;
	}
	on_each_cpu(find_marker, &found, true);
	if (found) {
		pr_err("CR4.DE is in use; unload the module or debugger that set it\n");
		return -EBUSY;
	}
	return 0;
}
