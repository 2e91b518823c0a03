#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Write builtin.def: pmcpin's own metrics, and those of perf that it can count.

A metric is kept for a table if that has all of its events, as the library's events.def says.
"""

import argparse
import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
NOTICE = """\
/*
 * Made by generate_builtin.py; do not edit. The names, formulas and units that it does not
 * have itself are from Linux's tools/perf/pmu-events, where Intel, AMD and the perf
 * developers put them. docs/metrics.md says under which terms.
 */
"""

PER_1000 = "per 1000 instructions"
ANY_CPU = [
    ("IPC", "instructions / cycles", ""),
    ("CPI", "cycles / instructions", ""),
    ("branch_mpki", "1000 * branch-misses / instructions", PER_1000),
    ("branch_miss_ratio", "100 * branch-misses / branches", "%"),
]

# The misses, and the accesses that they are among. The first that a table has is taken. Most of
# perf's generic cache events will not do: its iTLB-loads, for one, are the second level's hits.
ZEN_ACCESSES = ("ls_dispatch.all", "all_data_cache_accesses", "all_dc_accesses")
ZEN_ITLB = ("bp_l1_tlb_fetch_hit.all + bp_l1_tlb_miss_l2_tlb_hit",
            "bp_l1_tlb_fetch_hit + bp_l1_tlb_miss_l2_tlb_hit",
            "bp_l1_tlb_fetch_hit + bp_l1_tlb_miss_l2_hit")
MISSES: dict[str, list[tuple[str, ...]]] = {
    "l1d": [("mem_load_retired.l1_miss", "mem_inst_retired.all_loads"),
            ("mem_load_uops_retired.l1_miss", "mem_uops_retired.all_loads"),
            ("ls_mab_alloc.ls", *ZEN_ACCESSES),
            ("ls_mab_alloc.load_store_allocations", *ZEN_ACCESSES),
            ("ls_mab_alloc.loads + ls_mab_alloc.stores", *ZEN_ACCESSES)],
    "l1i": [("icache.misses", "icache.accesses", "icache.hit + {}"),
            ("icache_64b.iftag_miss", "icache_64b.iftag_hit + {}"),
            ("frontend_retired.l1i_miss",),
            ("ic_tag_hit_miss.instruction_cache_miss",
             "ic_tag_hit_miss.all_instruction_cache_accesses"),
            ("ic_cache_fill_l2 + ic_cache_fill_sys",)],
    "l2": [("mem_load_retired.l2_miss", "mem_load_retired.l2_hit + {}"),
           ("mem_load_uops_retired.l2_miss", "mem_load_uops_retired.l2_hit + {}"),
           ("l2_cache_req_stat.ic_dc_miss_in_l2", "l2_cache_req_stat.ic_dc_hit_in_l2 + {}")],
    "llc": [("cache-misses", "cache-references")],
    "dtlb": [("mem_inst_retired.stlb_miss_loads + mem_inst_retired.stlb_miss_stores",
              "mem_inst_retired.all_loads + mem_inst_retired.all_stores"),
             ("mem_uops_retired.stlb_miss_loads + mem_uops_retired.stlb_miss_stores",
              "mem_uops_retired.all_loads + mem_uops_retired.all_stores"),
             ("dtlb_load_misses.walk_completed + dtlb_store_misses.walk_completed",),
             ("ls_l1_d_tlb_miss.l2_miss_all", *ZEN_ACCESSES),
             ("ls_l1_d_tlb_miss.all_l2_miss", *ZEN_ACCESSES),
             ("l2_dtlb_misses", *ZEN_ACCESSES)],
    "itlb": [("itlb_misses.walk_completed",),
             (" + ".join(f"itlb_misses.walk_completed_{size}" for size in ("4k", "2m_4m", "1gb")),),
             *((misses, *(hits + " + {}" for hits in ZEN_ITLB))
               for misses in ("bp_l1_tlb_miss_l2_tlb_miss.all", "bp_l1_tlb_miss_l2_tlb_miss",
                              "bp_l1_tlb_miss_l2_miss"))],
}

# On x86 the divisors of the first three are not what their names say. The bandwidth lacks its
# time, and the last measures multiplexing.
MISLEADING = {"dtlb_miss_rate", "itlb_miss_rate", "l1i_miss_rate", "L3_Cache_Fill_BW",
              "tma_info_system_mux"}

GENERIC = {"instructions", "cycles", "branches", "branch-misses"}
SAME = {"inst_retired.any": "instructions", "cpu-cycles": "cycles",
        "cpu_clk_unhalted.thread": "cycles", "cpu_clk_unhalted.core": "cycles"}
ANY_THREAD = 1 << 21
MOST_EVENTS = 12  # more fit no CPU
TOKEN = re.compile(r"(?<![\w.])[A-Za-z_#](?:\\.|[\w.:@=])*")
TERM = re.compile(r"(cmask|edge|inv|umask|offcore_rsp|frontend)(=\w+)?")

Metric = tuple[str, str, str]  # its name, formula and unit


class UnsuitableError(Exception):
    """The formula needs more than the table's events and plain arithmetic."""


def read_events(userlib: Path) -> dict[str, set[str]]:
    """The names that can be counted, by table, in the library's order."""
    names = re.findall(r'^TABLE\("([^"]+)"', (userlib / "core/models.def").read_text(), re.M)
    # AMD's cache-misses are those of L2.
    tables = {name: GENERIC | (set() if name.startswith("amd") else
                               {"cache-misses", "cache-references"}) for name in names}
    for event, config, bits in re.findall(r'^EVENT\("([^"]+)", (\w+),.* (\w+)\)$',
                                          (userlib / "events/events.def").read_text(), re.M):
        # The topdown-* are shares of a register, or are scaled, where perf's formulas use them.
        if not int(config, 16) & ANY_THREAD and not event.startswith("topdown-"):
            for bit, name in enumerate(names):
                if int(bits, 16) >> bit & 1:
                    tables[name].add(event.lower())
    return tables


def own_metrics(events: set[str]) -> Iterator[Metric]:
    def has(total: str) -> bool:
        return set(total.split(" + ")) <= events

    def closed(total: str) -> str:
        return f"({total})" if " " in total else total

    for name, choices in MISSES.items():
        for misses, *wholes in [choice for choice in choices if has(choice[0])][:1]:
            yield f"{name}_mpki", f"1000 * {closed(misses)} / instructions", PER_1000
            for whole in list(filter(has, (whole.format(misses) for whole in wholes)))[:1]:
                yield f"{name}_miss_ratio", f"100 * {closed(misses)} / {closed(whole)}", "%"


def event_of(token: str, events: set[str]) -> str:
    """perf's cpu@NAME\\,TERM@ is cpu/NAME,TERM/. An event with modes of its own is unsuitable."""
    name, *terms = re.sub(r"^cpu\w*@(.*)@$", r"\1", token).replace("\\", "").lower().split(",")
    name = SAME.get(name, name)
    if name not in events or not all(map(TERM.fullmatch, terms)):
        raise UnsuitableError
    return f"cpu/{','.join([name, *terms])}/" if terms else name


def tree_of(text: str, records: dict[str, dict[str, str]], events: set[str]) -> ast.expr:
    """With its metrics written out. As in perf, those are not scaled."""
    def convert(node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant(str(token)) if token in records and token.lower() not in events:
                return tree_of(records[token]["MetricExpr"], records, events)
            case ast.Constant(str(token)):
                return ast.Name(event_of(token, events))
            case ast.Constant(int(number) | float(number)):
                return ast.Constant(int(number) if number == int(number) else number)
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as op, right):
                return ast.BinOp(convert(left), op, convert(right))
            case ast.Call(ast.Name("d_ratio"), [left, right]):
                return ast.BinOp(convert(left), ast.Div(), convert(right))
            case ast.Call(ast.Name("min" | "max") as function, arguments):
                return ast.Call(function, list(map(convert, arguments)), [])
        raise UnsuitableError

    words = ("min", "max", "d_ratio", "if", "else")
    quoted = TOKEN.sub(lambda found: found[0] if found[0] in words else repr(found[0]), text)
    return convert(ast.parse(quoted, mode="eval").body)


def perfs_metrics(root: Path, table: str, events: set[str]) -> Iterator[Metric]:
    folder, _, core_type = table.partition("-")
    units = [f"cpu_{core_type}"] if core_type else ["cpu", "cpu_core"]
    records = {}
    for path in [root / "common/common/metrics.json", *sorted(root.glob(f"x86/{folder}/*.json"))]:
        found = json.loads(path.read_text())
        for record in found if isinstance(found, list) else []:
            if "MetricExpr" in record and record.get("Unit", units[0]) in units:
                records[record["MetricName"]] = record
    for name, record in sorted(records.items()):
        try:
            tree = tree_of(record["MetricExpr"], records, events)
        except UnsuitableError:
            continue
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - {"min", "max"}
        _, scale, unit = re.split(r"^([\d.]+(?:e-?\d+)?)", record.get("ScaleUnit", "1"))
        if float(scale) != 1:
            tree = ast.BinOp(ast.Name(f"{float(scale):.15g}"), ast.Mult(), tree)
        if 0 < len(used) <= MOST_EVENTS and name not in MISLEADING:
            yield name, ast.unparse(tree), re.sub(r"^%(?=\w)", "% of ", unit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("linux", type=Path, help="the top of a Linux source tree")
    parser.add_argument("-o", "--output", type=Path, default=HERE / "builtin.def")
    options = parser.parse_args()
    root = options.linux / "tools/perf/pmu-events/arch"
    if not (root / "common/common/metrics.json").is_file():
        parser.error(f"there is no {root}/common/common/metrics.json; name the top of a Linux "
                     "source tree, as new as that of the event tables")
    tables = read_events(HERE.parents[2] / "userlib")
    own: dict[Metric, int] = defaultdict(int, dict.fromkeys(ANY_CPU, 0))
    perfs: dict[Metric, int] = defaultdict(int)
    for bit, (table, events) in enumerate(tables.items()):
        taken = events | {name.lower() for name, _, _ in ANY_CPU}
        for members, metrics in ((own, own_metrics(events)),
                                 (perfs, perfs_metrics(root, table, events))):
            for metric in metrics:
                if metric[0].lower() not in taken:
                    taken.add(metric[0].lower())
                    members[metric] |= 1 << bit
    order = [*ANY_CPU, *sorted(own.keys() - ANY_CPU), *sorted(perfs)]
    lines = [f'TABLE("{table}")' for table in tables] + [
        'METRIC("{}", "{}", "{}", {:#x})'.format(*metric, own[metric] | perfs[metric])
        for metric in order]
    options.output.write_text(NOTICE + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
