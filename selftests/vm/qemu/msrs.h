/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Register addresses. A _LAST is the end of the range set aside for counters,
 * whether or not a CPU has that many.
 */
#ifndef PMU_MSRS_H
#define PMU_MSRS_H

#define DEBUGCTL 0x1d9

#define INTEL_PMC0		  0xc1
#define INTEL_PMC_LAST		  0xca
#define INTEL_TSX_FORCE_ABORT	  0x10f
#define INTEL_EVTSEL0		  0x186
#define INTEL_EVTSEL_LAST	  0x18f
#define INTEL_OFFCORE_RSP_0	  0x1a6
#define INTEL_OFFCORE_RSP_1	  0x1a7
#define INTEL_LBR_SELECT	  0x1c8
#define INTEL_LBR_TOS		  0x1c9
#define INTEL_FIXED_CTR0	  0x309
#define INTEL_FIXED_CTR_LAST	  0x30f
#define INTEL_PERF_METRICS	  0x329
#define INTEL_PERF_CAPABILITIES	  0x345
#define INTEL_FIXED_CTR_CTRL	  0x38d
#define INTEL_GLOBAL_STATUS	  0x38e
#define INTEL_GLOBAL_CTRL	  0x38f
#define INTEL_GLOBAL_STATUS_RESET 0x390
#define INTEL_GLOBAL_STATUS_SET	  0x391
#define INTEL_GLOBAL_INUSE	  0x392
#define INTEL_PEBS_ENABLE	  0x3f1
#define INTEL_PEBS_DATA_CFG	  0x3f2
#define INTEL_LD_LAT		  0x3f6
#define INTEL_FRONTEND		  0x3f7
#define INTEL_A_PMC0		  0x4c1
#define INTEL_A_PMC_LAST	  0x4ca
#define INTEL_DS_AREA		  0x600
#define INTEL_LBR_FROM		  0x680
#define INTEL_LBR_TO		  0x6c0
#define INTEL_LBR_INFO		  0xdc0
#define INTEL_ARCH_LBR_INFO	  0x1200
#define INTEL_SNOOP_RSP_0	  0x1328
#define INTEL_SNOOP_RSP_1	  0x1329
#define INTEL_ARCH_LBR_CTL	  0x14ce
#define INTEL_ARCH_LBR_DEPTH	  0x14cf
#define INTEL_ARCH_LBR_FROM	  0x1500
#define INTEL_ARCH_LBR_TO	  0x1600
#define INTEL_V6_FIRST		  0x1900 /* four registers for each counter */
#define INTEL_V6_LAST		  0x19ff

#define AMD_LBR_SELECT	      0xc000010e
#define AMD_DBG_EXTN_CFG      0xc000010f
#define AMD_GLOBAL_STATUS     0xc0000300
#define AMD_GLOBAL_CTL	      0xc0000301
#define AMD_GLOBAL_STATUS_CLR 0xc0000302
#define AMD_GLOBAL_STATUS_SET 0xc0000303
#define AMD_LEGACY_CTL0	      0xc0010000
#define AMD_LEGACY_CTL_LAST   0xc0010003
#define AMD_LEGACY_CTR0	      0xc0010004
#define AMD_LEGACY_CTR_LAST   0xc0010007
#define AMD_CORE_FIRST	      0xc0010200 /* select and count, alternating */
#define AMD_CORE_LAST	      0xc001021f
#define AMD_LBR_FIRST	      0xc0010300 /* from and to, alternating */
#define AMD_LS_CFG	      0xc0011020

#endif /* PMU_MSRS_H */
