# SPDX-License-Identifier: GPL-2.0
"""Building this checkout's module and userland for the guest."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import cache, libbenchmark, linux_source
from .host import BUILD, JOBS, TOP, call
from .kernels import Kernel

MODULE_SOURCES = ("Kbuild", "VERSION", "kmod/**/[!.]*", "uapi/**/[!.]*")
KBUILD_PRODUCTS = (".o", ".ko", ".mod", ".mod.c", ".order")


def module_sources() -> list[Path]:
    return sorted(path for pattern in MODULE_SOURCES
                  for path in TOP.glob(pattern) if path.is_file()
                  and not path.name.endswith(KBUILD_PRODUCTS))


def link_sources(folder: Path, sources: list[Path]) -> None:
    """Kbuild writes beside the sources, so each kernel gets links to them."""
    for link in filter(Path.is_symlink, list(folder.rglob("*"))):
        link.unlink()
    for source in sources:
        link = folder / source.relative_to(TOP)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(source)


def holds(stamp: Path, text: str) -> bool:
    return stamp.exists() and stamp.read_text() == text


@contextlib.contextmanager
def module(kernel: Kernel, *make_args: str) -> Iterator[Path]:
    """Build pmcpin.ko, and keep other runs from changing it meanwhile."""
    folder = BUILD / "kmod" / kernel.name
    product = folder / "pmcpin.ko"
    built_for, built_from = folder / ".headers", folder / ".sources"
    with cache.locked(folder):
        if not holds(built_for, str(kernel.headers)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            built_for.write_text(str(kernel.headers))

        # Kbuild takes seconds to find that there is nothing to do.
        sources = module_sources()
        digest = cache.digest([(path, path.read_bytes()) for path in sources])
        if make_args or not holds(built_from, digest) or not product.exists():
            built_from.unlink(missing_ok=True)
            link_sources(folder, sources)
            call(f"building the module for {kernel.name}",
                 "make", "-s", "-C", kernel.headers, f"M={folder}", JOBS,
                 "W=1", *make_args, "modules", warnings=True)
            if not make_args:
                built_from.write_text(digest)
        yield product


def make(title: str, target: str, *variables: str) -> str:
    return call(title, "make", "-s", "-C", TOP, JOBS, target, *variables,
                f"KSELFTEST_DIR={linux_source.kselftest()}", warnings=True)


@contextlib.contextmanager
def stage() -> Iterator[Path]:
    """Build the guest's userland, and keep other runs from changing it."""
    with cache.locked(BUILD / "stage"):
        make("building the userland", "stage", f"LIBBENCHMARK_A={libbenchmark.archive()}")
        yield BUILD / "stage"


def unit_tests() -> list[Path]:
    """Build the test programs that run on the host."""
    with cache.locked(BUILD / "stage"):
        paths = make("building the unit tests", "unit-tests").split()
    return [TOP / path for path in paths]
