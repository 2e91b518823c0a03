# SPDX-License-Identifier: GPL-2.0
"""Presenting a suite's results."""

import collections
import textwrap
from collections.abc import Iterable, Iterator

from .execute import Run
from .ktap import Case, Verdict


def cases(runs: Iterable[Run], verdict: Verdict) -> list[tuple[Run, Case]]:
    return [(run, case) for run in runs for case in run.cases if case.verdict is verdict]


def totals(runs: list[Run]) -> str:
    return ", ".join(f"{len(cases(runs, verdict))} {verdict.value}" for verdict in Verdict)


def skips(runs: list[Run]) -> Iterator[str]:
    places = collections.defaultdict(list)
    for run, case in cases(runs, Verdict.SKIPPED):
        places[case].append(run.label)
    for case, labels in places.items():
        yield f"SKIP {case.name}: {case.detail} ({', '.join(labels)})"


def notes(runs: list[Run]) -> Iterator[str]:
    return (f"NOTE {case.detail}" for _, case in cases(runs, Verdict.PASSED) if case.detail)


def failures(runs: list[Run]) -> Iterator[str]:
    for run, case in cases(runs, Verdict.FAILED):
        yield f"FAIL {run.label}: {case.name}" + (f" ({run.log})" if run.log else "")
        if case.detail.strip():
            yield textwrap.indent(case.detail.strip("\n"), "    ")


def cell(runs: list[Run]) -> str:
    counts = "/".join(str(len(cases(runs, verdict))) for verdict in Verdict)
    return f"{'FAIL' if cases(runs, Verdict.FAILED) else 'ok'} {counts}" if runs else "-"


def matrix(runs: list[Run]) -> Iterator[str]:
    """A row for each CPU, with and without noise, and a column for each kernel."""
    grid = collections.defaultdict(list)
    for run in runs:
        if run.job:
            grid[run.job.kernel, run.job.cpu + (", noisy" if run.job.noisy else "")].append(run)
    kernels = list(dict.fromkeys(kernel for kernel, _ in grid))
    cpus = list(dict.fromkeys(cpu for _, cpu in grid))
    rows = [["pass/fail/skip", *kernels]]
    rows += [[cpu, *(cell(grid[kernel, cpu]) for kernel in kernels)] for cpu in sorted(cpus)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        yield "  ".join(text.ljust(width) for text, width in zip(row, widths)).rstrip()
