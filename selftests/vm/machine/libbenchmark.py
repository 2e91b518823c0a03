# SPDX-License-Identifier: GPL-2.0
"""Building Google Benchmark as the static library that Debian does not ship."""

import platform
from pathlib import Path

from . import cache, debian
from .host import JOBS, call

# Without optimisation, and as one unit of compilation, it takes seconds.
OPTIONS = ("-DBENCHMARK_ENABLE_TESTING=OFF", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_UNITY_BUILD=ON",
           "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0", "-DBENCHMARK_ENABLE_WERROR=OFF",
           "-DHAVE_STD_REGEX=0", "-DHAVE_POSIX_REGEX=1", "-DHAVE_STEADY_CLOCK=1")


def archive() -> Path:
    # The tests are compiled with the host's header, so the version has to be the host's.
    suite = "trixie" if platform.freedesktop_os_release().get("VERSION_ID") == "13" else "bookworm"
    [tarball] = [file for file in debian.source(suite, "benchmark") if ".orig." in file.name]

    def fill(folder: Path) -> None:
        title = "building a static Google Benchmark"
        call(title, "tar", "-xf", tarball, "-C", folder, "--strip-components=1", "--no-same-owner")
        call(title, "cmake", "-S", folder, "-B", folder / "build", *OPTIONS)
        call(title, "make", "-C", folder / "build", JOBS, "benchmark")

    return cache.entry("libbenchmark", (tarball.name, OPTIONS), fill) / "build/src/libbenchmark.a"
