# SPDX-License-Identifier: GPL-2.0
"""Keeping what has passed, so that a long suite can be resumed."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path

from . import cache, host, kernels, project
from .execute import LOGS, Run
from .jobs import Job
from .ktap import Case, Verdict

FOLDER = LOGS / "passed"

# These make or judge no guest.
BYSTANDERS = ("jobs.py", "node.py", "passes.py", "report.py", "schedule.py")


def contents(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: hashlib.sha256(path.read_bytes()).hexdigest()
            for path in sorted(paths) if path.is_file()}


def sources(folder: Path, *ignored: str) -> list[Path]:
    return [path for part in folder.iterdir() if part.name not in ignored
            for path in (part, *part.rglob("*")) if "__pycache__" not in path.parts]


class Inputs:
    """Names a run by everything that it depends on, as that is now."""

    def __init__(self, qemu: str | None) -> None:
        with project.stage() as stage:
            staged = contents(stage.rglob("*"))
        self.programs = {path.name: staged.pop(path) for path in list(staged)
                         if path.name.endswith("_test")}
        runner = [path for path in sources(host.VM, "model", "tests", "suite")
                  if path.name not in BYSTANDERS]
        self.guest = cache.digest(staged, contents([*runner, *project.module_sources()]),
                                  qemu and contents([Path(qemu)]))
        self.checkout = cache.digest(self.guest, contents(sources(host.TOP, "build", ".git")))

    def of_job(self, job: Job) -> str:
        return cache.digest(self.guest, job, kernels.get(job.kernel).image,
                            [self.programs.get(name) for name in job.programs])

    def of_program(self, path: Path) -> str:
        return cache.digest(self.checkout, path)


def recall(key: str, job: Job | None) -> Run | None:
    try:
        label, cases = json.loads((FOLDER / key).read_text())
    except FileNotFoundError:
        return None
    return Run(label, [Case(Verdict(verdict), *rest) for verdict, *rest in cases], job=job)


def keep(key: str, task: Callable[[], Run]) -> Run:
    """Run the task. An earlier pass does not outlive a failure, or an interruption."""
    path = FOLDER / key
    path.unlink(missing_ok=True)
    run = task()
    if all(case.verdict is not Verdict.FAILED for case in run.cases):
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps([run.label, [[verdict.value, *rest]
                                                 for verdict, *rest in run.cases]]))
        draft.replace(path)
    return run
