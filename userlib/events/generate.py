#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Write events/events.def and core/models.def, from Linux's source and Intel's perfmon.

Where the two disagree, and DIFFERENCES in sources.py has no reason for it, nothing is
written. core/model.c and rows.c say what each line of the output means.
"""

import argparse
import re
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import driver
from driver import Event, Rule, family_of
from sources import (ANY, Identity, Table, encode, first_stepping, general_counters,
                     must_be_sampled, name_of, numbers, read_identities, read_intel, read_tables,
                     selectors, take_intel)

NOTICE = """\
/*
 * Made by generate.py; do not edit. The names and numbers are from Linux's
 * tools/perf/pmu-events and arch/x86/events, where Intel, AMD and the perf
 * developers put them, and from github.com/intel/perfmon, Copyright (c) 2021,
 * Intel Corporation. docs/events.md says under which terms.
 */
"""

SELECTOR = 0xff000000ffff  # an Intel event's code and both of its unit masks
ALONE, NO_SAMPLING, MUST_SAMPLE = 1 << 4, 1 << 5, 1 << 6  # PMCPIN_EVENT_*

# By Family.constraints, the auxiliary registers that Intel's file may name no event for.
REGISTERS = {
    "": {0x1b7: 0x1a6, 0x2b7: 0x1a7},
    "arw": {0x1b7: 0x3e0, 0x2b7: 0x3e1, 0x4b7: 0x3e2, 0x8b7: 0x3e3, 0x5d0: 0x3f6},
    "glc": {0x12a: 0x1a6, 0x12b: 0x1a7},
    "lnc": {0x12a: 0x1a6, 0x12b: 0x1a7},
    "pnc": {0x100 << i | code: 0x3e0 + i for code in (0x2a, 0x4f) for i in range(4)},
}

# Fixed counters 4 to 6 have these names, in events/encode.c.
FIXED_TOPDOWN = ("topdown-bad-spec", "topdown-fe-bound", "topdown-retiring")


def counter_count(table: Table) -> int:
    return 6 if table.amd else max(map(general_counters, table.records)).bit_length()


def fixed_counters(table: Table) -> set[int]:
    return {int(record["Counter"].split()[-1]) for record in table.records
            if record.get("Counter", "").startswith("Fixed")}


def apply(rules: list[Rule], config: int) -> int:
    return next((r.counters for r in rules if r.first <= config & r.mask <= r.last), ANY)


def make_rules(table: Table, source: str) -> list[Rule]:
    """The driver's rules, with an exception before them wherever Intel's file wins."""
    key = "CounterHTOff" if "CounterHTOff" in table.records[0] else "Counter"
    every = (1 << max(general_counters(record, key) for record in table.records).bit_length()) - 1
    linux = driver.rules(table, source, every)
    legal: dict[int, int] = {}
    for record in filter(general_counters, table.records):
        config, counters = encode(record), general_counters(record, key)
        counters = table.settle(name_of(record), "constraint", apply(linux, config),
                                ANY if counters == every else counters)
        # An encoding with several names gets the counters that suit them all.
        for other in [config & ~0xffff | selector for selector in selectors(record)] or [config]:
            legal[other] = legal.get(other, ANY) & counters
    rules, seen = list(linux), set()
    for config, counters in sorted(legal.items()):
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
    linux = REGISTERS.get(family_of(table).constraints, {0x1b7: 0x1a6, 0x1bb: 0x1a7})
    found = {} if table.amd else dict(linux)
    for record in table.records:
        for selector, msr in selectors(record).items():
            found[selector] = table.settle(name_of(record), "register",
                                           found.get(selector, msr), msr)
    return found


def restrictions(table: Table) -> dict[int, int]:
    """The traits that Intel gives to every event of a selector, and so to a raw one too."""
    found: dict[int, int] = {}
    for record in filter(general_counters, table.records):
        traits = ALONE * (record.get("TakenAlone") == "1") | \
            NO_SAMPLING * (record.get("CollectPEBSRecord") == "0")
        for selector in selectors(record) or [encode(record) & SELECTOR]:
            if found.setdefault(selector, traits) != traits:
                table.disputes.append(f"{name_of(record)}: it differs from other events of "
                                      f"{selector:#x} in TakenAlone or CollectPEBSRecord")
    return {selector: traits for selector, traits in found.items() if traits}


def named_events(table: Table, source: str) -> list[Event]:
    taken = FIXED_TOPDOWN if 4 in fixed_counters(table) else ()
    events = [Event(name_of(record), encode(record), numbers(record, "MSRValue")[0],
                    len(selectors(record)) > 1, MUST_SAMPLE * must_be_sampled(record))
              for record in table.records]
    # A name in sysfs has no record, so it goes by Intel's names for its code and unit mask.
    free = {event.config for event in events if not event.traits}
    sampled = {event.config for event in events} - free
    return events + driver.cache_events(table, source) + [
        event._replace(traits=MUST_SAMPLE * (event.config in sampled))
        for event in driver.sysfs_events(table, source) if event.name not in taken]


def event_lines(tables: list[Table], sources: dict[bool, str]) -> list[str]:
    members: dict[Event, int] = defaultdict(int)
    restricted: dict[tuple[int, int], int] = defaultdict(int)
    for bit, table in enumerate(tables):
        for event in named_events(table, sources[table.amd]):
            members[event] |= 1 << bit
        for restriction in restrictions(table).items():
            restricted[restriction] |= 1 << bit
    order = sorted(members, key=lambda event: (re.sub("[.-]", "_", event.name.lower()), event))
    return [f'EVENT("{e.name}", {e.config:#x}, {e.aux:#x}, {e.movable:d}, {e.traits:#x}, '
            f"{members[e]:#x})" for e in order] + \
        [f"RESTRICTION({selector:#x}, {traits:#x}, {bits:#x})"
         for (selector, traits), bits in sorted(restricted.items())]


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


def first_cpu(table: Table, folders: dict[Identity, str]) -> Identity:
    return next(cpu for cpu, folder in folders.items() if folder == table.folder)


def model_lines(tables: list[Table], folders: dict[Identity, str], source: str) -> list[str]:
    lines = []
    nr_rules = nr_registers = 0
    for table in tables:
        cpu = first_cpu(table, folders)
        rules, msrs = make_rules(table, source), registers(table)
        fixed = fixed_counters(table)
        umask2 = not table.amd and any(encode(record) >> 40 for record in table.records)
        lines.append(
            f'TABLE("{table.name}", "{family_of(table).libpfm}", {cpu.vendor}, {cpu.family:#x}, '
            f"{cpu.model:#x}, {first_stepping(cpu)}, "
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
    parser.add_argument("perfmon", type=Path, help="a clone of github.com/intel/perfmon")
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).resolve().parents[1],
                        help="the folder that has events/ and core/, in place of userlib/")
    options = parser.parse_args()
    root = options.linux / "tools/perf/pmu-events/arch/x86"
    for folder, cure in ((root, "a Linux source tree"), (options.perfmon, "Intel's perfmon")):
        if not (folder / "mapfile.csv").is_file():
            parser.error(f"there is no {folder}/mapfile.csv; name the top of {cure}")
    sources = {amd: driver.without_comments(
        (options.linux / f"arch/x86/events/{vendor}/core.c").read_text())
        for amd, vendor in ((False, "intel"), (True, "amd"))}
    tables, folders = read_tables(root), read_identities(root)
    if len(tables) > 64:
        parser.error("there are over 64 tables; widen &pmcpin_row.tables")
    for table in tables:
        if not table.amd:
            take_intel(table, read_intel(options.perfmon, first_cpu(table, folders), table.name))
    events, models = event_lines(tables, sources), model_lines(tables, folders, sources[False])
    disputes = [f"{table.name}/{text}\n" for table in tables for text in table.disputes]
    if disputes:
        raise SystemExit("".join(disputes) + "generate.py: Linux and Intel disagree; use versions "
                         "that match, or add the reason to DIFFERENCES in sources.py")
    write(options.output / "events/events.def", ["EVENT", "RESTRICTION"], events)
    write(options.output / "core/models.def", ["TABLE", "RULE", "REGISTER", "CPUS"], models)


if __name__ == "__main__":
    main()
