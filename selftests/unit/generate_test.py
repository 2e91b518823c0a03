#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The generator of the event tables, on a made-up Linux and perfmon with one small model."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "selftests/vm/tests"))

import harness  # noqa: E402

DRIVER = """
#define READS BIT_ULL(0)
#define SNOOPS (0x7ULL << \\
\t32) /* a comment */
static struct event_constraint intel_skl_event_constraints[] = {
\tINTEL_EVENT_CONSTRAINT(0x48, 0x4),
};
static const u64 skl_hw_cache_event_ids[][][] = {
\t[C(LL)] = { [C(OP_READ)] = { [C(RESULT_ACCESS)] = 0x1b7, [C(RESULT_MISS)] = 0x1b7, }, },
};
static const u64 skl_hw_cache_extra_regs[][][] = {
\t[C(LL)] = { [C(OP_READ)] = { [C(RESULT_ACCESS)] = READS | (SNOOPS & ~BIT_ULL(33)), }, },
};
EVENT_ATTR_STR(plain, plain, "event=0xcd,umask=0x1,ldlat=3");
EVENT_ATTR_STR(wide, wide, "event=0x3c");
EVENT_ATTR_STR(wide.scale, wide_scale, "4");
static struct attribute *hsw_events_attrs[] = { EVENT_PTR(wide), EVENT_PTR(wide_scale),
};
static struct attribute *hsw_mem_events_attrs[] = { EVENT_PTR(plain),
};
static struct attribute *hsw_tsx_events_attrs[] = {
};
"""
EVENT = {"EventName": "A.B", "EventCode": "0xc4", "UMask": "0x00", "Counter": "0,1,2,3"}


class Generator(unittest.TestCase):
    def generate(self, linux, intel):
        """Each has EVENT, with its own changes. Returns the errors, and the text of the tables."""
        root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="pmcpin-")))
        lists = "linux/tools/perf/pmu-events/arch/x86"
        for name, text in {
            f"{lists}/mapfile.csv": "title\nGenuineIntel-6-4E,v1,skylake,core\n",
            f"{lists}/skylake/all.json": json.dumps([EVENT | linux]),
            "linux/arch/x86/events/intel/core.c": DRIVER,
            "linux/arch/x86/events/amd/core.c": "",
            "perfmon/mapfile.csv": "Family-model,Filename,EventType,Core Role Name\n"
                                   "GenuineIntel-6-4E,/all.json,core,\n",
            "perfmon/all.json": json.dumps({"Events": [EVENT | intel]}),
            "events/events.def": "",
            "core/models.def": "",
        }.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        done = subprocess.run([TOP / "userlib/events/generate.py", "linux", "perfmon", "-o", "."],
                              cwd=root, capture_output=True, text=True)
        self.assertEqual(done.returncode != 0, bool(done.stderr))
        return done.stderr, "".join(path.read_text() for path in root.glob("*/*.def"))

    def test_a_listed_difference_gives_intels_value(self):
        errors, tables = self.generate({}, {"UMaskExt": "0x01", "TakenAlone": "1"})
        self.assertEqual(errors, "")
        self.assertIn('EVENT("a.b", 0x100000000c4,', tables)
        self.assertIn("RESTRICTION(0x100000000c4, 0x10,", tables)

    def test_the_driver_gives_only_events_that_count_plainly(self):
        _, tables = self.generate({}, {})
        self.assertIn('EVENT("LLC-loads", 0x1b7, 0x500000001,', tables)
        self.assertIn('EVENT("plain", 0x1cd, 0x3,', tables)
        self.assertNotRegex(tables, "wide|LLC-load-misses")

    def test_any_other_difference_stops_it_and_writes_nothing(self):
        offcore = {"EventCode": "0xb7", "UMask": "0x01", "MSRIndex": "0x3e0"}
        for linux, intel, words in (
            ({}, {"UMask": "0x02"}, "the encoding is 0xc4 in Linux, and 0x2c4 in Intel's"),
            ({"UMask": "1"}, {"UMask": "1", "UMaskExt": "1"}, "the encoding is 0x1c4"),
            ({}, {"CounterMask": "1"}, "the encoding"),
            ({"MSRValue": "1"}, {"MSRValue": "2"}, "the auxiliary value"),
            ({}, {"MSRIndex": "0x3f7"}, "the list of registers"),
            ({}, {"Counter": "0,1"}, "the mask of counters"),
            ({"EventCode": "0x48"}, {"EventCode": "0x48"}, "the constraint is 0x4"),
            (offcore, offcore, "the register is 0x1a6"),
            ({}, {"EventName": "C"}, "only Linux has it\nskylake/c: only Intel has it"),
        ):
            with self.subTest(words):
                errors, tables = self.generate(linux, intel)
                self.assertIn(f"skylake/a.b: {words}", errors)
                self.assertEqual(tables, "")


if __name__ == "__main__":
    harness.main()
