# SPDX-License-Identifier: GPL-2.0
"""The guest's files: a cached base, followed by those of one run."""

import functools
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import IO

from . import cache, cpio, debian, project
from .host import VM, Error, call
from .kernels import Kernel

ROOT = Path("/")
MERGED = ("bin", "sbin", "lib", "lib32", "lib64")  # links into /usr
MOUNT_POINTS = ("dev", "proc", "sys")
FOLDERS = {ROOT / name: 0o755 for name in (
    *MOUNT_POINTS, "etc", "root", "usr", *(f"usr/{name}" for name in MERGED))}
FOLDERS[ROOT / "tmp"] = 0o1777

PERF = Path("/usr/bin/perf")
VALGRIND = Path("/usr/bin/valgrind")
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
PASSWD = """\
root:x:0:0::/root:/bin/sh
nobody:x:65534:65534::/:/bin/sh
"""
GROUP = "root:x:0:\nnogroup:x:65534:\n"


def merged(path: Path) -> Path:
    if len(path.parts) > 1 and path.parts[1] in MERGED:
        return Path("/usr", *path.parts[1:])
    return path


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def libraries(files: Iterable[Path], search: str = "") -> set[Path]:
    programs = list(filter(is_elf, files))
    if not programs:
        return set()
    # ldd fails if any program is static, but still lists the others.
    listing = subprocess.run(
        ["ldd", *programs], capture_output=True, text=True,
        env={**os.environ, "LD_LIBRARY_PATH": search}).stdout
    return {merged(Path(os.path.normpath(name))) for name in re.findall(
        r"^\t(?:\S+ => )?(/.*) \(0x", listing, re.M)}


def memcheck_files() -> list[Path]:
    """Memcheck also refuses to start without the loader's symbols."""
    tools = Path("/usr/libexec/valgrind")
    notes = call("reading build IDs", "readelf", "--notes",
                 LIBRARIES / "ld-linux-x86-64.so.2", LIBRARIES / "libc.so.6",
                 env={"LC_ALL": "C"})
    build_id = re.findall(r"Build ID: (\w+)", notes)[0]
    return [VALGRIND.with_suffix(".bin"), tools / "default.supp",
            tools / "memcheck-amd64-linux",
            tools / "vgpreload_core-amd64-linux.so",
            tools / "vgpreload_memcheck-amd64-linux.so",
            Path("/usr/lib/debug/.build-id", build_id[:2],
                 build_id[2:] + ".debug")]


class Tree:
    """An archive that makes parent folders and remembers what was copied."""

    def __init__(self, file: IO[bytes]) -> None:
        self.archive = cpio.Archive(file)
        self.folders = {ROOT, *FOLDERS}
        self.copied: set[Path] = set()

    def place(self, path: Path) -> Path:
        path = merged(path)
        self.folder(path.parent)
        return path

    def folder(self, path: Path) -> None:
        if merged(path) not in self.folders:
            self.archive.add_folder(self.place(path))
            self.folders.add(merged(path))

    def write(self, path: str, text: str) -> None:
        self.archive.add_file(self.place(Path(path)), os.fsencode(text), 0o644)

    def copy(self, source: Path, path: Path, left_out: Container[Path] = ()) -> None:
        """Links within a folder stay links if they point into it."""
        if source in left_out:
            return
        if source.is_file():
            self.archive.add_file(self.place(path), source.read_bytes(),
                                  stat.S_IMODE(source.stat().st_mode))
            self.copied.add(source)
        elif source.is_dir():
            self.folder(path)
            for child in sorted(source.iterdir()):
                if child.is_symlink() and not (
                        child.is_file() and "/" in str(child.readlink())):
                    self.archive.add_link(self.place(path / child.name),
                                          child.readlink())
                else:
                    self.copy(child, path / child.name, left_out)


@functools.cache
def base_files() -> set[Path]:
    # The C library opens libgcc_s by itself, to unwind a cancelled thread.
    return {PERF, LIBRARIES / "libgcc_s.so.1", *libraries([PERF])}


def base(files: set[Path]) -> Path:
    busybox = debian.find(debian.unpacked("bookworm", "busybox-static"),
                          "bin/busybox")

    def fill(folder: Path) -> None:
        with open(folder / "base.cpio", "wb") as file:
            tree = Tree(file)
            for path, mode in FOLDERS.items():
                tree.archive.add_folder(path, mode)
            for name in MERGED:
                tree.archive.add_link(ROOT / name, Path("usr", name))
            for name in call("listing applets", busybox, "--list").split():
                tree.archive.add_link(Path("/usr/bin", name), Path("busybox"))
            tree.copy(busybox, Path("/usr/bin/busybox"))
            for path in sorted(files):
                tree.copy(path, path)
            tree.write("/etc/passwd", PASSWD)
            tree.write("/etc/group", GROUP)
            tree.archive.finish()

    inputs = (Path(__file__).read_bytes(), busybox,
              [(path, path.stat().st_mtime) for path in sorted(files)])
    return cache.entry("rootfs", inputs, fill) / "base.cpio"


def copy_paths(names: Iterable[str]) -> list[Path]:
    """Check what the user wants copied, and add what that needs."""
    paths = [Path(os.path.abspath(name)) for name in names]
    for path in paths:
        if path == ROOT or path.parts[1] in MOUNT_POINTS:
            raise Error(f"cannot copy {path}: the guest has its own; "
                        "name a file or folder elsewhere")
        if not path.is_file() and not path.is_dir():
            raise Error(f"cannot copy {path}: no such file or folder; "
                        "check the path given to --copy")
    return paths + (memcheck_files() if VALGRIND in map(merged, paths) else [])


def begin(file: IO[bytes], kernel: Kernel, extras: Mapping[str, Path], settings: str) -> Tree:
    """Start an initramfs. Its init sources the settings. Extras are by their path in the guest."""
    with base(base_files()).open("rb") as source:
        shutil.copyfileobj(source, file)

    tree = Tree(file)
    for path in kernel.modules:
        tree.copy(path, Path("/lib/modules/boot", path.name))
    for name, path in extras.items():
        tree.copy(path, Path(name))
    tree.copy(VM / "init", Path("/init"))
    tree.write("/etc/run.conf", settings)
    return tree


def finish(tree: Tree, needed: Iterable[Path]) -> None:
    for path in sorted(set(needed) - base_files()):
        tree.copy(path, path)
    tree.copy(Path("/etc/ld.so.cache"), Path("/etc/ld.so.cache"))
    tree.archive.finish()
    tree.archive.file.flush()


def write(file: IO[bytes], kernel: Kernel, extras: Mapping[str, Path], copies: list[Path],
          settings: str, tests: Container[str] | None = None) -> None:
    """Write a whole initramfs, with what is built from the checkout, or all but the other tests."""
    tree = begin(file, kernel, extras, settings)
    with project.module(kernel) as module:
        tree.copy(module, Path("/lib/modules/pmcpin.ko"))
    with project.stage() as stage:
        tree.copy(stage, ROOT, {path for path in stage.glob("usr/bin/*_test")
                                if tests is not None and path.name not in tests})
        for path in copies:
            tree.copy(path, path)
        needed = libraries(tree.copied, search=str(stage / "usr/lib"))
    finish(tree, (path for path in needed if not path.is_relative_to(stage)))


def write_host(file: IO[bytes], kernel: Kernel, extras: Mapping[str, Path], settings: str) -> None:
    """Write one for a host of KVM, which has nothing of pmcpin."""
    tree = begin(file, kernel, extras, settings)
    finish(tree, libraries(tree.copied))
