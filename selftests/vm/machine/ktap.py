# SPDX-License-Identifier: GPL-2.0
"""Judging a test program by its KTAP output and its exit status."""

import enum
import re
from typing import NamedTuple

KSFT_SKIP = 4

# Indented lines belong to subtests, which their parent's line sums up.
RESULT = re.compile(r"(not )?ok \d+(?: -)?([^#]*)(?:#\s*(.*))?")
PLAN = re.compile(r"1\.\.(\d+)\s*(?:#\s*(.*))?")
SKIP = re.compile(r"SKIP\b\s*(.*)", re.I)
NOTE = "# note: "


class Verdict(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Case(NamedTuple):
    verdict: Verdict
    name: str
    detail: str = ""  # a failure's output, a skip's reason, or a pass's notes


def result(line: re.Match[str], output: list[str]) -> Case:
    name = line[2].strip()
    if line[1]:
        return Case(Verdict.FAILED, name, "\n".join(output))
    if skip := SKIP.match(line[3] or ""):
        return Case(Verdict.SKIPPED, name, skip[1])
    notes = (text.removeprefix(NOTE) for text in output if text.startswith(NOTE))
    return Case(Verdict.PASSED, name, "; ".join(notes))


def fault(cases: list[Case], plan: int | None, status: int) -> str | None:
    """What is wrong with the program as a whole, if anything."""
    verdicts = [case.verdict for case in cases]
    if status == KSFT_SKIP and verdicts[-1:] == [Verdict.SKIPPED]:
        return None
    if status > 128:
        return f"was killed by signal {status - 128}"
    if status and Verdict.FAILED not in verdicts:
        return f"exited with status {status}"
    if plan is None:
        return "printed no plan"
    if plan != len(cases):
        return f"planned {plan} tests but reported {len(cases)}"
    return None if cases else "has no tests"


def parse(text: str, status: int, interruption: str | None = None) -> list[Case]:
    """The status is a shell's. An interruption says why there is none."""
    cases = []
    plan = None
    output = []
    for line in text.splitlines():
        output.append(line)
        if match := RESULT.fullmatch(line):
            cases.append(result(match, output))
            output = []
        elif match := PLAN.fullmatch(line):
            plan = int(match[1])
            if skip := SKIP.match(match[2] or ""):
                cases.append(Case(Verdict.SKIPPED, "", skip[1]))
                plan = len(cases)
        elif line.startswith("Bail out!"):
            interruption = interruption or "bailed out"
    if problem := interruption or fault(cases, plan, status):
        cases.append(Case(Verdict.FAILED, problem, "\n".join(output)))
    return cases
