# SPDX-License-Identifier: GPL-2.0
"""The oldest C library on Debian's mirrors: glibc 2.31, with the headers of Linux 5.10."""

from pathlib import Path

from . import cache, debian


def oldest() -> Path:
    debs = debian.packages("bullseye", "libc6-dev", "libc6", "linux-libc-dev")

    def fill(folder: Path) -> None:
        debian.unpack(debs, folder)
        # Absolute links would lead to the host's libraries.
        for link in list(folder.rglob("*")):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(folder / target.relative_to("/"))

    return cache.entry("sysroot", [deb.name for deb in debs], fill)
