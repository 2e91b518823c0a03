#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Write events/events.def and core/models.def, from a Linux source tree.

Names, encodings and legal counters come from tools/perf/pmu-events/arch/x86.
arch/x86/events adds perf's generic cache events, and the legal counters of
encodings that have no name. core/model.c and rows.c say what each line of the output means.
"""

import argparse
import csv
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

NOTICE = """\
/*
 * Made by generate.py; do not edit. The names and numbers are from Linux's
 * tools/perf/pmu-events and arch/x86/events, where Intel, AMD and the perf
 * developers put them. docs/events.md says under which terms.
 */
"""

ANY = 0xffffffff  # every general counter that the CPU has
SELECTOR = 0xff000000ffff  # an Intel event's code and both of its unit masks
OLDER = re.compile("bonnell|ivy|jaketown|knights|nehalem|sandybridge|silvermont|westmere")


class Family(NamedTuple):
    """What pmu-events does not say about a table."""

    libpfm: str  # libpfm4's name for the PMU
    constraints: str  # NAME of Linux's intel_NAME_event_constraints
    cache: str  # Linux's array of generic cache events, less "hw_cache_event_ids"
    itlb_loads: bool = True  # False where intel_pmu_init() strikes them from that array


TABLES_OF = {
    Family("adl_glc", "glc", "adl_glc_"): ["alderlake"],
    Family("adl_grt", "", "glp_", False): ["alderlake-atom", "alderlaken"],
    Family("amd64_fam17h_zen1", "", "amd_"): ["amdzen1"],
    Family("amd64_fam17h_zen2", "", "amd_"): ["amdzen2"],
    Family("amd64_fam19h_zen3", "", "amd_"): ["amdzen3"],
    Family("amd64_fam19h_zen4", "", "amd_"): ["amdzen4"],
    Family("amd64_fam1ah_zen5", "", "amd_"): ["amdzen5"],
    Family("", "", "amd_"): ["amdzen6"],
    Family("", "lnc", "adl_glc_"): ["arrowlake", "lunarlake", "pantherlake"],
    Family("", "", "glp_", False): ["arrowlake-atom", "arrowlake-lowpower", "clearwaterforest",
                                    "grandridge", "lunarlake-atom", "meteorlake-atom",
                                    "novalake-atom", "pantherlake-atom", "sierraforest"],
    Family("bdw", "bdw", "hsw_"): ["broadwell", "broadwellde"],
    Family("bdw_ep", "bdw", "hsw_"): ["broadwellx"],
    Family("clx", "skl", "skl_"): ["cascadelakex"],
    Family("tmt", "", "glp_", False): ["elkhartlake", "snowridgex"],
    Family("spr", "glc", "glc_"): ["emeraldrapids", "sapphirerapids"],
    Family("glm", "", "glm_"): ["goldmont"],
    Family("", "", "glp_"): ["goldmontplus"],
    Family("gnr", "glc", "glc_"): ["graniterapids"],
    Family("hsw", "hsw", "hsw_"): ["haswell"],
    Family("hsw_ep", "hsw", "hsw_"): ["haswellx"],
    Family("icl", "icl", "skl_", False): ["icelake", "rocketlake", "tigerlake"],
    Family("icx", "icl", "skl_", False): ["icelakex"],
    Family("", "glc", "adl_glc_"): ["meteorlake"],
    Family("", "pnc", "pnc_"): ["novalake"],
    Family("skl", "skl", "skl_"): ["skylake"],
    Family("skx", "skl", "skl_"): ["skylakex"],
}
FAMILIES = {name: family for family, names in TABLES_OF.items() for name in names}

# These have eight counters with SMT off, but pmu-events lists the first four only.
DOUBLED_WITHOUT_SMT = ("hsw", "bdw", "skl")

# As perf does, give these the encoding that they have on a general counter.
ARCHITECTURAL = {
    "inst_retired.any": 0xc0,
    "cpu_clk_unhalted.core": 0x3c,
    "cpu_clk_unhalted.thread": 0x3c,
    "cpu_clk_unhalted.thread_any": 0x3c,
}

# By Family.constraints, the offcore registers of the tables that name no event with one.
OFFCORE = {
    "": {0x1b7: 0x1a6, 0x2b7: 0x1a7},
    "glc": {0x12a: 0x1a6, 0x12b: 0x1a7},
    "lnc": {0x12a: 0x1a6, 0x12b: 0x1a7},
    "pnc": {0x12a: 0x3e0, 0x22a: 0x3e1, 0x42a: 0x3e2, 0x82a: 0x3e3},
}

UNITS = {"cpu": "", "cpu_core": "", "cpu_atom": "-atom", "cpu_lowpower": "-lowpower"}
FIELDS = {"EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}
CACHES = {"L1D": "L1-dcache", "L1I": "L1-icache", "LL": "LLC", "DTLB": "dTLB", "ITLB": "iTLB",
          "BPU": "branch", "NODE": "node"}
OPERATIONS = {"READ": ("loads", "load-misses"), "WRITE": ("stores", "store-misses"),
              "PREFETCH": ("prefetches", "prefetch-misses")}

Record = dict[str, str]


class Event(NamedTuple):
    name: str
    config: int
    aux: int = 0
    movable: bool = False


class Rule(NamedTuple):
    mask: int
    first: int
    last: int
    counters: int


class Identity(NamedTuple):
    vendor: str
    family: int
    model: int
    steppings: int


@dataclass
class Table:
    name: str
    folder: str
    records: list[Record] = field(default_factory=list)

    @property
    def amd(self) -> bool:
        return self.name.startswith("amd")

    @property
    def family(self) -> Family:
        if self.name not in FAMILIES:
            raise SystemExit(f"generate.py: {self.name} is new; add it to TABLES_OF")
        return FAMILIES[self.name]


def numbers(record: Record, key: str) -> list[int]:
    return [int(word, 0) for word in record.get(key, "0").split(",")]


def encode(record: Record) -> int:
    code, umask = numbers(record, "EventCode")[0], numbers(record, "UMask")[0]
    config = code & 0xff | code >> 8 << 32 | (umask & 0xff) << 8 | umask >> 8 << 40
    config = ARCHITECTURAL.get(record["EventName"].lower(), config)
    return config | sum(numbers(record, key)[0] << bit for key, bit in FIELDS.items())


def general_counters(record: Record) -> int:
    if not record.get("Counter", "").replace(",", "").isdigit():
        return 0
    return sum(1 << number for number in numbers(record, "Counter"))


def read_tables(root: Path) -> list[Table]:
    tables: dict[str, Table] = {}
    for path in sorted(root.glob("*/*.json")):
        folder, records = path.parent.name, json.loads(path.read_text())
        if OLDER.match(folder) or not isinstance(records, list):
            continue
        for record in records:
            if "EventName" in record and record.get("Unit", "cpu") in UNITS:
                name = folder + UNITS[record.get("Unit", "cpu")]
                tables.setdefault(name, Table(name, folder)).records.append(record)
    return [tables[name] for name in sorted(tables)]


def read_identities(root: Path) -> dict[Identity, str]:
    """The folder of each CPU. As in perf, the first pattern that matches decides."""
    folders: dict[Identity, str] = {}
    taken: dict[tuple[str, str, int], int] = defaultdict(int)
    for pattern, _, folder, _ in list(csv.reader((root / "mapfile.csv").open()))[1:]:
        vendor, family = pattern.split("-")[:2]
        regex = re.compile(pattern.replace("[[:xdigit:]]", "[0-9A-F]") + "(-.)?")
        for model in range(256):
            steppings = sum(1 << stepping for stepping in range(16)
                            if regex.fullmatch(f"{vendor}-{family}-{model:X}-{stepping:X}"))
            steppings &= ~taken[vendor, family, model]
            taken[vendor, family, model] |= steppings
            if steppings and not OLDER.match(folder):
                short = "AMD" if vendor == "AuthenticAMD" else "INTEL"
                folders[Identity(short, int(family), model, steppings)] = folder
    return folders


def c_array(source: str, name: str) -> str:
    match = re.search(rf"^static [^\n(]* {name}\b.*?^}};", source, re.S | re.M)
    if not match:
        raise SystemExit(f"generate.py: Linux has no array {name}; correct TABLES_OF")
    return re.sub(r"/\*.*?\*/", "", match[0], flags=re.S)


def counter_count(table: Table) -> int:
    return 6 if table.amd else max(map(general_counters, table.records)).bit_length()


def linux_rules(table: Table, source: str) -> list[Rule]:
    if not table.family.constraints:
        return []
    text = c_array(source, f"intel_{table.family.constraints}_event_constraints")
    doubled = table.family.constraints in DOUBLED_WITHOUT_SMT
    every = 0xff if doubled else (1 << counter_count(table)) - 1
    rules = []
    for kind, arguments in re.findall(r"INTEL_(\w+)_CONSTRAINT\w*\((.*)\)", text):
        *codes, counters = (int(word, 0) for word in arguments.split(","))
        mask = {"EVENT": 0xff, "EXCLEVT": 0xff, "UEVENT": 0xffff,
                "UBIT_EVENT": codes[0] | 0xff}[kind]
        rules.append(Rule(mask, codes[0], codes[-1], counters if ~counters & every else ANY))
    return rules


def apply(rules: list[Rule], config: int) -> int:
    return next((r.counters for r in rules if r.first <= config & r.mask <= r.last), ANY)


def make_rules(table: Table, source: str) -> list[Rule]:
    """Linux's rules, with an exception before them wherever pmu-events says otherwise."""
    rules = linux_rules(table, source)
    every = (1 << counter_count(table)) - 1
    seen = set()
    for record in sorted(filter(general_counters, table.records), key=encode):
        config, counters = encode(record), general_counters(record)
        if counters == every and table.family.constraints in DOUBLED_WITHOUT_SMT:
            if "Data_LA" not in record and "MSRIndex" not in record:
                counters = ANY if apply(rules, config) == ANY else every
        elif counters == every:
            counters = ANY
        if apply(rules, config) != counters:
            variant = config & ~SELECTOR and config & SELECTOR in seen
            mask = 0xffffffffffff if variant else SELECTOR
            rules.insert(0, Rule(mask, config & mask, config & mask, counters))
        seen.add(config & SELECTOR)
    while rules and rules[-1].counters == ANY:
        rules.pop()
    return rules


def constrained(rules: list[Rule]) -> str:
    """The initializer of &pmcpin_table.constrained."""
    codes = [0] * 256
    for rule in rules:
        for code in range(rule.first & 0xff, (rule.last & 0xff) + 1):
            if rule.counters != ANY:
                codes[code] |= 1 if rule.first & 0xff00 else 3
    ranges = []
    for value, run in groupby(range(256), codes.__getitem__):
        first, *rest = run
        if value:
            ranges.append(f"[{first:#x}{f' ... {rest[-1]:#x}' if rest else ''}] = {value}")
    return "{ " + (", ".join(ranges) or "0") + " }"


def registers(table: Table) -> dict[int, int]:
    """The auxiliary register of each selector that has one."""
    found: dict[int, int] = {}
    records = [record for record in table.records if numbers(record, "MSRIndex")[0]]
    for record in sorted(records, key=lambda record: -len(record["MSRIndex"])):
        codes, selector = numbers(record, "EventCode"), encode(record) & 0xffff
        for i, msr in enumerate(numbers(record, "MSRIndex")):
            # The further registers go with further codes, or else with further mask bits.
            other = selector & 0xff00 | codes[i] if i < len(codes) else \
                (selector & 0xff00) << i | codes[0]
            found.setdefault(other, msr)
    if not table.amd and not set(found.values()) - {0x3f6, 0x3f7}:
        found.update(OFFCORE.get(table.family.constraints, {0x1b7: 0x1a6, 0x1bb: 0x1a7}))
    return found


def cache_events(table: Table, source: str) -> list[Event]:
    """Less LLC and node, which need auxiliary values that Linux works out in code."""
    text = c_array(source, table.family.cache + "hw_cache_event_ids" + "_f17h" * table.amd)
    events, cache, operation = [], "", ""
    for word, value in re.findall(r"C\(\s*(\w+)\s*\)\s*\]\s*=\s*([-\w]*)", text):
        if word in CACHES:
            cache = CACHES[word]
        elif word.startswith("OP_"):
            operation = word[3:]
        elif int(value, 0) > 0 and cache not in ("LLC", "node"):
            name = f"{cache}-{OPERATIONS[operation][word == 'RESULT_MISS']}"
            if name != "iTLB-loads" or table.family.itlb_loads:
                events.append(Event(name, int(value, 0)))
    return events


def named_events(table: Table) -> list[Event]:
    return [Event(record["EventName"].lower(), encode(record), numbers(record, "MSRValue")[0],
                  len(numbers(record, "MSRIndex")) > 1) for record in table.records]


def event_lines(tables: list[Table], sources: dict[bool, str]) -> list[str]:
    members: dict[Event, int] = defaultdict(int)
    for bit, table in enumerate(tables):
        for event in named_events(table) + cache_events(table, sources[table.amd]):
            members[event] |= 1 << bit
    order = sorted(members, key=lambda event: (re.sub("[.-]", "_", event.name.lower()), event))
    return [f'EVENT("{e.name}", {e.config:#x}, {e.aux:#x}, {e.movable:d}, {members[e]:#x})'
            for e in order]


def identity_lines(tables: list[Table], folders: dict[Identity, str]) -> list[str]:
    runs: list[tuple[Identity, int, str]] = []
    for cpu, folder in folders.items():
        if runs and runs[-1][2] == folder and \
                runs[-1][0]._replace(model=runs[-1][1] + 1) == cpu:
            runs[-1] = (runs[-1][0], cpu.model, folder)
        else:
            runs.append((cpu, cpu.model, folder))
    index = {table.name: i for i, table in enumerate(tables)}
    return [f"CPUS({cpu.vendor}, {cpu.family:#x}, {cpu.model:#x}, {last:#x}, "
            f"{cpu.steppings:#x}, {index[folder]})" for cpu, last, folder in runs]


def model_lines(tables: list[Table], folders: dict[Identity, str], source: str) -> list[str]:
    lines = []
    nr_rules = nr_registers = 0
    for table in tables:
        cpu = next(cpu for cpu, folder in folders.items() if folder == table.folder)
        rules, msrs = make_rules(table, source), registers(table)
        fixed = {int(record["Counter"].split()[-1]) for record in table.records
                 if record.get("Counter", "").startswith("Fixed")}
        umask2 = not table.amd and any(encode(record) >> 40 for record in table.records)
        lines.append(
            f'TABLE("{table.name}", "{table.family.libpfm}", {cpu.vendor}, {cpu.family:#x}, '
            f"{cpu.model:#x}, {(cpu.steppings & -cpu.steppings).bit_length() - 1}, "
            f"{(1 << counter_count(table)) - 1:#x}, {sum(1 << n for n in fixed):#x}, {umask2:d}, "
            f"{nr_rules}, {len(rules)}, {nr_registers}, {len(msrs)},\n"
            f"      {constrained(rules)})")
        lines += ["RULE(" + ", ".join(map(hex, rule)) + ")" for rule in rules]
        lines += [f"REGISTER({selector:#x}, {msr:#x})" for selector, msr in sorted(msrs.items())]
        nr_rules += len(rules)
        nr_registers += len(msrs)
    return lines + identity_lines(tables, folders)


def write(path: Path, macros: list[str], lines: list[str]) -> None:
    """The includer defines the macros that it wants; the others expand to nothing."""
    before = [f"#ifndef {macro}\n#define {macro}(...)\n#endif" for macro in macros]
    after = [f"#undef {macro}" for macro in macros]
    path.write_text(NOTICE + "\n".join(before + lines + after) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("linux", type=Path, help="the top of a Linux source tree")
    linux = parser.parse_args().linux
    root = linux / "tools/perf/pmu-events/arch/x86"
    if not (root / "mapfile.csv").is_file():
        parser.error(f"there is no {root}/mapfile.csv; name the top of a Linux source tree")
    sources = {amd: (linux / f"arch/x86/events/{vendor}/core.c").read_text()
               for amd, vendor in ((False, "intel"), (True, "amd"))}
    tables = read_tables(root)
    if len(tables) > 64:
        parser.error("there are over 64 tables; widen &pmcpin_row.tables")
    events = event_lines(tables, sources)
    models = model_lines(tables, read_identities(root), sources[False])
    write(Path(__file__).with_name("events.def"), ["EVENT"], events)
    core = Path(__file__).resolve().parents[1] / "core"
    write(core / "models.def", ["TABLE", "RULE", "REGISTER", "CPUS"], models)


if __name__ == "__main__":
    main()
