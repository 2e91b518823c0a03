# SPDX-License-Identifier: GPL-2.0

obj-m := pmcpin.o
pmcpin-y := $(addprefix kmod/,main.o device.o control.o task.o lease.o switch.o cpu.o)
pmcpin-y += $(addprefix kmod/,blocker.o hotplug.o whole.o set.o topdown.o page.o pce.o trace.o)
pmcpin-y += $(addprefix kmod/,save.o harvest.o backing.o watchdog.o branches.o ring.o guest.o)
pmcpin-y += $(addprefix kmod/pmu/,pmu.o program.o core.o trial.o intel.o auxiliary.o amd.o)
pmcpin-y += $(addprefix kmod/lbr/,lbr.o legacy.o architectural.o amd.o history.o)
pmcpin-y += $(addprefix kmod/pebs/,pebs.o store.o records.o)

ccflags-y := -I$(src)/uapi -I$(src)/kmod -I$(obj)/kmod/compat
ccflags-y += -include $(src)/kmod/compat/compat.h
CFLAGS_kmod/main.o := -DPMCPIN_VERSION='"$(shell cat $(src)/VERSION)"'

include $(src)/kmod/compat/Kbuild.include
