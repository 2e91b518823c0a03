# SPDX-License-Identifier: GPL-2.0

obj-m := pmcpin.o
pmcpin-y := $(addprefix kmod/,main.o device.o control.o page.o lease.o filter.o held.o)
pmcpin-y += $(addprefix kmod/,watchdog.o backing.o harvest.o hotplug.o guest.o whole.o slow_load.o)
pmcpin-y += $(addprefix kmod/lbr/,branches.o history.o detect.o lbr.o)
pmcpin-y += $(addprefix kmod/lbr/,legacy.o architectural.o amd.o)
pmcpin-y += $(addprefix kmod/pebs/,detect.o pebs.o store.o records.o ring.o)
pmcpin-y += $(addprefix kmod/set/,task.o return.o switch.o hooks.o save.o cpu.o pce.o)
pmcpin-y += $(addprefix kmod/set/,set.o totals.o trace.o)
pmcpin-y += $(addprefix kmod/pmu/,detect.o pmu.o program.o core.o trial.o topdown.o)
pmcpin-y += $(addprefix kmod/pmu/,intel.o amd.o models.o auxiliary.o)

ccflags-y := -I$(src)/uapi -I$(src)/kmod -I$(obj)/kmod/compat
ccflags-y += -include $(src)/kmod/compat/compat.h
CFLAGS_kmod/main.o := -DPMCPIN_VERSION='"$(shell cat $(src)/VERSION)"'

include $(src)/kmod/compat/Kbuild.include
