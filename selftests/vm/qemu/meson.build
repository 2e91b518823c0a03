# SPDX-License-Identifier: GPL-2.0
i386_system_ss.add(when: 'CONFIG_TCG', if_true: files(
  'amd.c',
  'counters.c',
  'emit.c',
  'events.c',
  'hooks.c',
  'intel.c',
  'intel_cpuid.c',
  'lbr.c',
  'lbr_msrs.c',
  'models.c',
  'noise.c',
  'pebs.c',
  'pebs_events.c',
  'pebs_record.c',
  'topdown.c',
))
