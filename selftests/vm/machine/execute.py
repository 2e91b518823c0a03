# SPDX-License-Identifier: GPL-2.0
"""Running test programs, in a guest or on the host, and keeping their logs."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from . import guest, host, kernel_log, ktap
from .jobs import INSTALL_TEST, Job
from .kernels import SLOWDOWN
from .ktap import Case, Verdict

LOGS = host.BUILD / "logs"
HOST_TIMEOUT = 1200
INSTALL_TIMEOUT = 4 * 3600  # its guests have limits of their own

SCRIPT = r"""
for program; do
    echo "=== $program"
    "$program" 2>&1
    printf '\n=== %s: exit status %d\n' "$program" $?
done
"""


class Run(NamedTuple):
    """The results of one job, or of one program on the host."""

    label: str
    cases: list[Case]
    log: Path | None = None
    job: Job | None = None


def label(job: Job) -> str:
    return f"{job.kernel}/{job.cpu}{'/nested' if job.nested else ''}" + (
        "/noisy" if job.noisy else "")


def within(program: str, cases: list[Case]) -> list[Case]:
    return [case._replace(name=f"{program} {case.name}".strip()) for case in cases]


def judge(programs: tuple[str, ...], output: str, outcome: guest.Outcome) -> list[Case]:
    """Split SCRIPT's output by program, and add the verdict on the kernel."""
    cases = []
    for program in programs:
        _, started, rest = output.partition(f"=== {program}\n")
        end = re.search(rf"^=== {re.escape(program)}: exit status (\d+)$", rest, re.M)
        if end:
            found = ktap.parse(rest[:end.start()], int(end[1]))
            output = rest[end.end():]
        else:
            found = ktap.parse(rest, 0, "did not finish" if started else "did not run")
        cases += within(program, found)
    if outcome.failure:
        cases.append(Case(Verdict.FAILED, outcome.failure, kernel_log.after_boot(outcome.log)))
    return cases


def in_guest(job: Job, number: int, qemu: str | None) -> Run:
    env = [f"{name}={value}" for name, value in job.env.items()]
    taskset = ["taskset", job.taskset] if job.taskset else []
    machine = guest.Guest(
        ["env", *env, *taskset, "sh", "-c", SCRIPT, "sh", *job.programs],
        cpu=job.cpu, kernel=job.kernel, smp=job.smp, copy=job.copy, append=job.append,
        load=job.load, timeout=job.timeout * SLOWDOWN.get(job.kernel, 1), qemu=qemu,
        nested=job.nested, icount=job.icount, noisy=job.noisy, tests=job.programs)
    log = LOGS / f"{number:02}-{job.kernel}-{job.cpu}.log"
    output, errors = bytearray(), bytearray()
    with log.open("wb", buffering=0) as file:
        def keep(data: bytes) -> None:
            output.extend(data)
            file.write(data)

        outcome = guest.run(machine, keep, errors.extend)
        file.write(errors + b"=== the kernel's log\n" + outcome.log.encode())

    # SCRIPT itself is silent, so these are init's: the module did not load.
    if errors and not outcome.failure:
        outcome = outcome._replace(failure=errors.decode(errors="replace").strip())
    return Run(label(job), judge(job.programs, output.decode(errors="replace"), outcome),
               log, job)


def on_host(program: Path, qemu: str | None) -> Run:
    log = LOGS / f"host-{program.name}.log"
    timeout = INSTALL_TIMEOUT if program.name == INSTALL_TEST else HOST_TIMEOUT
    process = subprocess.run(
        [*host.TETHER, "timeout", "--kill-after=10", str(timeout), program],
        cwd=host.TOP, env={**host.environment(), "PMCPIN_TEST_QEMU": qemu or ""},
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        text=True, errors="replace")
    log.write_text(process.stdout)
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    late = f"timed out after {timeout} s" if status == host.TIMED_OUT else None
    return Run("host", within(program.name, ktap.parse(process.stdout, status, late)), log)
