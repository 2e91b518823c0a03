# SPDX-License-Identifier: GPL-2.0
"""Parts of Linux's source."""

import tempfile
from pathlib import Path

from . import cache, debian
from .host import call

# A Debian suite, and the version of its linux-source package.
DEFAULT = ("bookworm", "6.12")

SELFTESTS = "tools/testing/selftests"
HARNESS = tuple(f"{SELFTESTS}/{name}" for name in (
    "lib.mk", "kselftest*.h", "kselftest/", "run_kselftest.sh"))
TOOLS = ("scripts", *HARNESS)


def extract(name: str, *members: str, release: tuple[str, str] = DEFAULT) -> Path:
    """Return a tree with these members, or with all."""
    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as package:
            debian.unpack([deb], Path(package))
            call("unpacking Linux's source", "tar", "-x", "-I", "xz -T0",
                 "-f", debian.find(Path(package), "usr/src/linux-source-*.tar.xz"),
                 "-C", folder, "--strip-components=1", "--no-same-owner",
                 "--wildcards", "--no-wildcards-match-slash",
                 *(f"*/{member}" for member in members))

    suite, version = release
    [deb] = debian.packages(suite, f"linux-source-{version}")
    return cache.entry(name, (deb.name, members), fill)


def tree() -> Path:
    return extract("linux-tree")


def kselftest(release: tuple[str, str] = DEFAULT) -> Path:
    members = TOOLS if release == DEFAULT else HARNESS
    return extract("linux-tools", *members, release=release) / SELFTESTS


def scripts() -> Path:
    return extract("linux-tools", *TOOLS) / "scripts"
