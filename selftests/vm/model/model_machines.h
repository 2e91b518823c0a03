/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of the PMU model expect of each CPU. */
#ifndef SELFTESTS_MODEL_MACHINES_H
#define SELFTESTS_MODEL_MACHINES_H

#include <stdbool.h>
#include <stdint.h>

enum vendor {
	NO_PMU,
	INTEL,
	AMD
};

/* Designs of core, each with its own events. */
enum core {
	HSW = 0x01,
	SKL = 0x02,
	GLC = 0x04,
	LNC = 0x08,
	GRT = 0x10,
	SKT = 0x20,
	FUTURE = 0x40,
	ZEN2 = 0x80,
	ZEN4 = 0x100,
	ZEN = ZEN2 | ZEN4,
	COVES = GLC | LNC,
	ATOMS = GRT | SKT,
	NOT_ATOMS = HSW | SKL | COVES | FUTURE,
	ANY_INTEL = ATOMS | NOT_ATOMS,
};

enum lbr {
	NO_LBR,
	LBR_FLAGS, /* legacy format 4 */
	LBR_INFO,  /* legacy format 5 */
	LBR_ARCH,
	LBR_AMD
};

#define PERFMON(design, number, general_mask, fixed_mask)                            \
	.vendor = INTEL, .core = design, .version = number, .general = general_mask, \
	.fixed = fixed_mask, .global_ctrl = 0x38f, .status = 0x38e, .status_clear = 0x390
#define LEGACY		       .stride = 1, .select = 0x186, .select_bits = 0xffffffff
#define WIDE		       LEGACY, .count = 0x4c1
#define SAMPLING(kind, format) .lbr = kind, .pebs = format
#define V6(bits) \
	.stride = 4, .select = 0x1901, .count = 0x1900, .select_bits = 0xff10ffffffff | (bits)
#define SKYLAKE PERFMON(SKL, 4, 0xf, 0x7)
#define AMD_CORE(design)                                                                   \
	.vendor = AMD, .core = design, .general = 0x3f, .stride = 2, .select = 0xc0010200, \
	.count = 0xc0010201, .select_bits = 0x30fffd7ffff
#define PERFMON_V2 .global_ctrl = 0xc0000301, .status = 0xc0000300, .status_clear = 0xc0000302

/*
 * An absent register has address 0. Counter i's is i * stride further on. The
 * row after that of a hybrid CPU describes its E-cores.
 */
static const struct machine {
	const char *name;
	enum vendor vendor;
	enum core core;
	int version, stride;
	uint32_t general, fixed; /* bit masks */
	uint32_t select, count, global_ctrl, status, status_clear;
	uint64_t select_bits; /* but for adaptive PEBS */
	enum lbr lbr;
	int pebs; /* the format */
	bool narrow, dead, hybrid, smt, tfa, broadwell;
} machines[] = {
	{ .name = "skylake", SKYLAKE, WIDE, SAMPLING(LBR_INFO, 3) },
	{ .name = "skylake-tfa", SKYLAKE, WIDE, SAMPLING(LBR_INFO, 3), .tfa = true },
	{ .name = "narrow", SKYLAKE, LEGACY, .count = 0xc1, SAMPLING(LBR_INFO, 3), .narrow = true },
	{ .name = "deadpmu", SKYLAKE, WIDE, .dead = true },
	{ .name = "haswell", PERFMON(HSW, 3, 0xf, 0x7), WIDE, SAMPLING(LBR_FLAGS, 2) },
	{ .name = "haswell-smt",
	  PERFMON(HSW, 3, 0xf, 0x7),
	  WIDE,
	  SAMPLING(LBR_FLAGS, 2),
	  .smt = true },
	{ .name = "broadwell",
	  PERFMON(HSW, 3, 0xff, 0x7),
	  WIDE,
	  SAMPLING(LBR_FLAGS, 2),
	  .broadwell = true },
	{ .name = "sapphirerapids", PERFMON(GLC, 5, 0xff, 0xf), WIDE, SAMPLING(LBR_ARCH, 4) },
	{ .name = "alderlake",
	  PERFMON(GLC, 5, 0xff, 0xf),
	  WIDE,
	  SAMPLING(LBR_ARCH, 4),
	  .hybrid = true },
	{ .name = "gracemont", PERFMON(GRT, 5, 0x3f, 0x7), WIDE, SAMPLING(LBR_ARCH, 4) },
	{ .name = "lunarlake",
	  PERFMON(LNC, 6, 0x3ff, 0xf),
	  V6(0),
	  SAMPLING(LBR_ARCH, 6),
	  .hybrid = true },
	{ .name = "skymont", PERFMON(SKT, 6, 0xff, 0x77), V6(0), SAMPLING(LBR_ARCH, 6) },
	{ .name = "perfmon6", PERFMON(FUTURE, 6, 0x3df, 0x77), V6(1ULL << 37) },
	{ .name = "zen2", AMD_CORE(ZEN2) },
	{ .name = "zen4", AMD_CORE(ZEN4), PERFMON_V2, .lbr = LBR_AMD },
	{ .name = "nopmu" },
};

#endif /* SELFTESTS_MODEL_MACHINES_H */
