# SPDX-License-Identifier: GPL-2.0
"""Running programs on the host, and telling the user how it goes."""

import argparse
import functools
import itertools
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NoReturn

VM = Path(__file__).resolve().parent.parent
TOP = VM.parent.parent
BUILD = TOP / "build"
JOBS = f"-j{len(os.sched_getaffinity(0))}"

# Put before a command that must end with us, however we end.
TETHER = ("setpriv", "--pdeathsig", "TERM")

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# Exit statuses of our own, chosen as timeout(1) does.
TIMED_OUT = 124
FAILED = 125


class Error(Exception):
    """One line with a cause and its cure."""


class Parser(argparse.ArgumentParser):
    """Reports a bad command line like any other error."""

    def error(self, message: str) -> NoReturn:
        raise Error(f"{message}; see {self.prog} --help")


def say(message: str) -> None:
    sys.stderr.write(f"vm: {message}\n")


def require(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise Error(f"there is no {kind} '{name}'; "
                    f"choose from: {', '.join(known)}")


def environment() -> dict[str, str]:
    """Our environment, without what an enclosing make would pass down."""
    return {name: value for name, value in os.environ.items()
            if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}


def call(title: str, *command: str | Path, cwd: Path | None = None,
         env: Mapping[str, str] = {}, warnings: bool = False,
         cure: str = "see its output above") -> str:
    """Run a command and return its standard output.

    The title is shown, and repeated, if the command takes long. Its standard
    error is shown if it fails, or if the caller wants its warnings.
    """
    start = time.monotonic()
    with subprocess.Popen([*TETHER, *command], cwd=cwd, env={**environment(), **env},
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True,
                          errors="replace") as process:
        for patience in itertools.chain([3], itertools.repeat(20)):
            try:
                out, err = process.communicate(timeout=patience)
                break
            except subprocess.TimeoutExpired:
                say(f"{title} ({time.monotonic() - start:.0f} s)")
            except BaseException:
                process.terminate()
                raise
    if process.returncode:
        sys.stderr.write(shlex.join(map(str, command)) + "\n")
        sys.stderr.writelines(out.splitlines(keepends=True)[-30:] + [err])
        raise Error(f"{title} failed; {cure}")
    if warnings:
        sys.stderr.write(err)
    return out


@functools.cache
def install_packages(group: str = "vm") -> None:
    if subprocess.run([TOP / ".ci/install-packages", group]).returncode:
        raise Error("host packages are missing; as root, run: "
                    f".ci/install-packages {group}")


def main(body: Callable[[], int]) -> NoReturn:
    """Exit with body's status, cleaning up on an error or a signal."""
    def leave(number: int, _: object) -> None:
        # A second signal must not interrupt the cleaning up.
        for each in SIGNALS:
            signal.signal(each, lambda *_: None)
        sys.exit(128 + number)

    for number in SIGNALS:
        signal.signal(number, leave)
    try:
        sys.exit(body())
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (Error, OSError) as error:
        say(str(error))
        sys.exit(FAILED)
