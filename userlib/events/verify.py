#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Put every core event of Intel's files through pmcpin encode and pmcpin list.

It counts those that come out as Intel says, and those that differ for each known reason.
Any other is printed, and makes the exit status 1.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from sources import (ARCHITECTURAL, DIFFERENCES, Identity, Record, general_counters,
                     must_be_sampled, name_of, numbers, read_intel, selectors)

USERLIB = Path(__file__).resolve().parents[1]
SAME = "as Intel says"
Output = dict[str, Any]


def run(command: list[str], names: list[str]) -> Output:
    done = subprocess.run([*command, "--json"], input="\n".join(names), capture_output=True,
                          text=True)
    return dict(json.loads(done.stdout)) if done.returncode == 0 else {}


def encode_all(command: list[str], names: list[str]) -> list[Output]:
    """An empty result is a refusal. One of those refuses a whole list, so halve it."""
    results = run(command, names).get("counters") if len(names) <= 1024 else None
    if results or len(names) == 1:
        return results or [{}]
    half = len(names) // 2
    return encode_all(command, names[:half]) + encode_all(command, names[half:])


def why_refused(record: Record) -> str:
    if numbers(record, "AnyThread")[0]:
        return "refused: AnyThread would count another thread"
    if numbers(record, "MSRIndex")[0] == 0x3f6:
        return "refused: this core times loads only while it samples them"
    if numbers(record, "EventCode")[0] == 0xb7 and not numbers(record, "MSRValue")[0]:
        return "refused: the offcore event lacks a value for its register"
    return ""


def verdict(model: str, record: Record, encoded: Output, listed: Output) -> str:
    """Empty if the event differs for no known reason."""
    name, result = name_of(record), SAME
    code, umask, umask2, cmask, invert, edge, thread, equal, aux = (
        numbers(record, key)[0] for key in "EventCode UMask UMaskExt CounterMask Invert "
        "EdgeDetect AnyThread Equal MSRValue".split())
    rest = edge << 18 | thread << 21 | invert << 23 | cmask << 24 | equal << 36 | umask2 << 40
    configs = {rest | selector for selector in selectors(record) or [umask << 8 | code]}
    counters = {f"pmc{n}" for n in range(32) if general_counters(record) >> n & 1} or \
        {"fixed" + record["Counter"].split()[-1]}
    if not encoded:
        result = why_refused(record)
    elif name in ARCHITECTURAL:
        result = "as in perf, a fixed counter's event has its encoding on the general ones"
    elif ":" in record["EventName"]:
        result = "as in perf, OFFCORE_RESPONSE:request=A:response=B is offcore_response.a.b"
    if not listed:
        return result if not encoded else ""

    legal = set(listed["counters"])
    if name in ARCHITECTURAL:
        configs = {rest | ARCHITECTURAL[name]}
        counters = legal if counters <= legal or thread else counters
    elif configs in ({0xc0}, {0x3c}):
        counters.add("fixed0" if code == 0xc0 else "fixed1")
        result = "the event has a fixed counter too"
    for known in DIFFERENCES:
        if not known.intel_wins and re.fullmatch(known.events, f"{model}/{name}") and \
                legal < counters:
            counters, result = legal, known.reason
    traits = {"taken_alone": record.get("TakenAlone") == "1",
              "must_sample": must_be_sampled(record),
              # The module knows which fixed counters can sample.
              "no_sampling": record.get("CollectPEBSRecord") == "0" and
              bool(general_counters(record))}
    right = all(int(output["config"], 0) in configs and int(output["aux"], 0) == aux and
                traits.items() <= output.items() for output in (encoded, listed) if output)
    placed = not encoded or encoded["counter"] in counters
    return result if right and placed and legal == counters else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfmon", type=Path, help="a clone of github.com/intel/perfmon")
    parser.add_argument("--pmcpin", default=str(USERLIB.parent / "build/bin/pmcpin"))
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    for model, *cpu in re.findall(r'TABLE\("(.*?)", ".*?", INTEL, (\w+), (\w+), (\w+)',
                                  (USERLIB / "core/models.def").read_text()):
        family, number, stepping = (int(word, 0) for word in cpu)
        records = read_intel(options.perfmon, Identity("", family, number, 1 << stepping), model)
        listed = {event["name"]: event for event
                  in run([options.pmcpin, "list", "-m", model], []).get("events", [])}
        results = encode_all([options.pmcpin, "encode", "-m", model, "--split", "-f", "-"],
                             [name_of(record).upper() for record in records])
        for record, encoded in zip(records, results, strict=True):
            shown = listed.get(name_of(record), {})
            result = verdict(model, record, encoded, shown)
            tally[result] += 1
            if not result:
                print(f"{model}/{name_of(record)}: encode gives {encoded}, and list {shown}")
    for result, count in tally.most_common():
        print(f"{count:6}  {result or 'DIFFERENT for no known reason'}")
    raise SystemExit(bool(tally[""]))


if __name__ == "__main__":
    main()
