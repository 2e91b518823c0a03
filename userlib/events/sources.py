# SPDX-License-Identifier: MIT
"""Read Linux's and Intel's lists of events, and hold each against the other."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

ANY = 0xffffffff  # every general counter that the CPU has
UMASK2 = 0xff << 40
OLDER = re.compile("bonnell|ivy|jaketown|knights|nehalem|sandybridge|silvermont|westmere")
UNITS = {"cpu": "", "cpu_core": "", "cpu_atom": "-atom", "cpu_lowpower": "-lowpower"}
ROLES = {"": "", "Core": "", "Atom": "-atom", "LowPower_Atom": "-lowpower"}
FIELDS = {"EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24, "Equal": 36,
          "UMaskExt": 40}

# As perf does, give these the encoding that they have on a general counter.
ARCHITECTURAL = {
    "inst_retired.any": 0xc0,
    "cpu_clk_unhalted.core": 0x3c,
    "cpu_clk_unhalted.thread": 0x3c,
    "cpu_clk_unhalted.thread_any": 0x3c,
}

Record = dict[str, str]


class Difference(NamedTuple):
    """A way in which Linux and Intel are known to disagree."""

    reason: str
    what: str
    events: str  # a pattern for TABLE/EVENT
    holds: Callable[[int, int], bool]  # of Linux's value and Intel's
    intel_wins: bool = True


DIFFERENCES = [
    Difference("Linux's JSON drops a second unit mask if the first is 0", "encoding", ".*",
               lambda linux, intel: linux == intel & ~UMASK2 and not intel & 0xff00),
    Difference("Linux's driver leaves out constraints, above all those with SMT off",
               "constraint", ".*", lambda linux, intel: not intel & ~linux),
    Difference("Linux's driver allows fewer counters on Arctic Wolf, and those suit both",
               "constraint", r"novalake-atom/serialization\.(iq_jeu|non_c01_ms)_scb",
               lambda linux, intel: not linux & ~intel, intel_wins=False),
    Difference("Linux's driver has Panther Cove's constraints for Coyote Cove", "constraint",
               r"novalake/.*", lambda linux, intel: not linux & ~intel),
    Difference("Linux's driver constrains the selector, whatever its counter mask", "constraint",
               r"(skylakex?|cascadelakex)/inst_retired\.total_cycles_ps",
               lambda linux, intel: (linux, intel) == (0x2, 0xd)),
]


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
    disputes: list[str] = field(default_factory=list)  # for which DIFFERENCES has no reason

    @property
    def amd(self) -> bool:
        return self.name.startswith("amd")

    def settle(self, event: str, what: str, linux: int, intel: int) -> int:
        """The value to use."""
        for known in DIFFERENCES if linux != intel else []:
            if known.what == what and re.fullmatch(known.events, f"{self.name}/{event}") and \
                    known.holds(linux, intel):
                return intel if known.intel_wins else linux
        if linux != intel:
            self.disputes.append(f"{event}: the {what} is {linux:#x} in Linux, "
                                 f"and {intel:#x} in Intel's file")
        return intel


def numbers(record: Record, key: str) -> list[int]:
    return [int(word, 0) for word in record.get(key, "0").split(",")]


def name_of(record: Record) -> str:
    """As in perf, Intel's OFFCORE_RESPONSE:request=A:response=B is offcore_response.a.b."""
    return re.sub(":(request|response)=", ".", record["EventName"].lower())


def encode(record: Record) -> int:
    code, umask = numbers(record, "EventCode")[0], numbers(record, "UMask")[0]
    config = code & 0xff | code >> 8 << 32 | (umask & 0xff) << 8 | umask >> 8 << 40
    config = ARCHITECTURAL.get(name_of(record), config)
    return config | sum(numbers(record, key)[0] << bit for key, bit in FIELDS.items())


def general_counters(record: Record, key: str = "Counter") -> int:
    if not record.get(key, "").replace(",", "").isdigit():
        return 0
    return sum(1 << number for number in numbers(record, key))


def selectors(record: Record) -> dict[int, int]:
    """The code and unit mask that go with each auxiliary register that an event may use."""
    codes, selector = numbers(record, "EventCode"), encode(record) & 0xffff
    # The further registers go with further codes, or else with further mask bits.
    return {selector & 0xff00 | codes[i] if i < len(codes) else (selector & 0xff00) << i | codes[0]:
            msr for i, msr in enumerate(numbers(record, "MSRIndex")) if msr}


def must_be_sampled(record: Record) -> bool:
    """CollectPEBSRecord takes the place of PEBS, in the files that have it."""
    return record.get("CollectPEBSRecord", "3" if record.get("PEBS") == "2" else "") == "3"


def read_tables(root: Path) -> list[Table]:
    tables: dict[str, Table] = {}
    for path in sorted(root.glob("*/*.json")):
        folder = path.parent.name
        records = None if OLDER.match(folder) else json.loads(path.read_text())
        for record in records if isinstance(records, list) else []:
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


def first_stepping(cpu: Identity) -> int:
    return (cpu.steppings & -cpu.steppings).bit_length() - 1


def read_intel(perfmon: Path, cpu: Identity, table: str) -> list[Record]:
    """Intel's core events for a CPU, and for the type of core that a table's name ends in."""
    text = f"GenuineIntel-{cpu.family}-{cpu.model:X}-{first_stepping(cpu):X}"
    for row in csv.DictReader((perfmon / "mapfile.csv").open()):
        if row["EventType"] in ("core", "hybridcore") and \
                re.fullmatch(row["Family-model"] + "(-.)?", text) and \
                ROLES.get(row["Core Role Name"]) == "".join(table.partition("-")[1:]):
            return list(json.loads((perfmon / row["Filename"].lstrip("/")).read_text())["Events"])
    raise SystemExit(f"Intel's mapfile.csv has no core events for {table}; use a newer perfmon")


def facts(record: Record) -> dict[str, int]:
    counter = record.get("Counter", "")
    return {
        "encoding": encode(record),
        "auxiliary value": numbers(record, "MSRValue")[0],
        "list of registers": sum((selector << 16 | msr) << 32 * i for i, (selector, msr)
                                 in enumerate(selectors(record).items())),
        "mask of counters": 1 << 32 + int(counter.split()[-1]) if counter.startswith("Fixed")
        else general_counters(record),
    }


def take_intel(table: Table, records: list[Record]) -> None:
    """Put Intel's records, which say more, in place of Linux's, and note where they disagree."""
    linux = {name_of(record): facts(record) for record in table.records}
    intel = {name_of(record): facts(record) for record in records}
    for name in sorted(linux.keys() ^ intel.keys()):
        table.disputes.append(f"{name}: only {'Linux' if name in linux else 'Intel'} has it")
    for name in sorted(linux.keys() & intel.keys()):
        for what, value in intel[name].items():
            table.settle(name, what, linux[name][what], value)
    table.records = records
