# SPDX-License-Identifier: GPL-2.0
"""The guest as a Debian node: systemd, DKMS and a compiler, but nothing of pmcpin."""

import os
import shutil
import stat
import tarfile
from pathlib import Path, PurePath
from typing import IO

from . import cache, cpio, debian, host
from .rootfs import Tree

SUITE = "bookworm"
MEMORY = "4G"  # half of it may hold files

# With these features, Linux and libc copy with "rep movsb", which QEMU does byte by byte.
QEMU_ARGS = ("-global", "x86_64-cpu.erms=off", "-global", "x86_64-cpu.fsrm=off")
KERNEL_ARGS = " ".join((
    # The console is the kernel's alone, and no housekeeping starts in mid-test.
    "systemd.show_status=no systemd.getty_auto=no systemd.mask=timers.target",
    "systemd.log_level=notice init_on_alloc=0"))

# There is no network, so what apt would fetch later is here already.
PACKAGES = (
    "systemd-sysv", "udev", "dbus", "sudo", "procps", "man-db", "bash-completion",
    "openssl", "linux-image-amd64", "linux-headers-amd64",
    # For "make install"
    "dkms", "gcc", "git", "libc6-dev", "libdw-dev", "libjson-c-dev", "pkgconf",
    "zlib1g-dev",
    # For our packages
    "adduser", "libbenchmark1debian", "libc6-i386", "libpapi7.0", "libpfm4", "linux-perf",
    # For the headers of Linux 6.12
    "pahole")

# The machine needs no driver, and depmod would read them all at each turn of DKMS.
NO_DRIVERS = ("path-exclude=*/lib/modules/*/kernel/*.ko*",)
NO_DOCUMENTS = tuple(f"path-exclude=/usr/share/{name}/*"
                     for name in ("doc", "info", "locale", "man"))

UNIT = """\
[Unit]
After=multi-user.target

[Service]
ExecStart=/usr/sbin/run-command
IgnoreSIGPIPE=no
TasksMax=infinity
"""


def bootstrap(tarball: Path) -> None:
    host.install_packages("node")
    options = "\n".join(NO_DRIVERS)
    host.call(
        "making a Debian root file system", "mmdebstrap", "--variant=apt", "--arch=amd64",
        f"--mode={'root' if os.getuid() == 0 else 'fakechroot'}",
        f"--include={','.join(PACKAGES)}",
        *(f"--dpkgopt={option}" for option in NO_DRIVERS + NO_DOCUMENTS),
        # Packages that are installed in the guest keep their documents.
        f"--customize-hook=echo '{options}' >\"$1\"/etc/dpkg/dpkg.cfg.d/99mmdebstrap",
        SUITE, tarball, *debian.source_list(SUITE, "deb").splitlines(),
        env={"INITRD": "No"}, cure=debian.CURE)


def convert(tarball: Path, folder: Path) -> None:
    """Write root.cpio, and take the kernel out. The kernel makes the devices."""
    with tarfile.open(tarball) as tar, open(folder / "root.cpio", "wb") as file:
        archive = cpio.Archive(file)
        for member in tar:
            kind: int
            if member.isdir():
                kind, data = stat.S_IFDIR, b""
            elif member.issym():
                kind, data = stat.S_IFLNK, os.fsencode(member.linkname)
            elif content := tar.extractfile(member):
                kind, data = stat.S_IFREG, content.read()
            else:
                continue
            path = PurePath(member.name)
            archive.add(path, kind | member.mode, data, member.uid, member.gid, int(member.mtime))
            if path.match("boot/vmlinuz-*"):
                (folder / "vmlinuz").write_bytes(data)
        archive.finish()


def base() -> Path:
    def fill(folder: Path) -> None:
        tarball = folder / "root.tar"
        bootstrap(tarball)
        convert(tarball, folder)
        tarball.unlink()

    return cache.entry("node", (SUITE, PACKAGES, NO_DRIVERS, NO_DOCUMENTS), fill)


def image() -> Path:
    return base() / "vmlinuz"


def write(file: IO[bytes], copies: list[Path], settings: str) -> None:
    """Write a whole initramfs, which stays the root. Copies come without their libraries."""
    with open(base() / "root.cpio", "rb") as source:
        shutil.copyfileobj(source, file)

    tree = Tree(file)
    for path in copies:
        tree.copy(path, path)
    tree.copy(host.VM / "run-command", Path("/usr/sbin/run-command"))
    tree.write("/etc/hostname", "node\n")
    tree.write("/etc/hosts", "127.0.0.1 localhost node\n")
    tree.write("/etc/tmpfiles.d/tmp.conf", "")  # or the boot would erase copies in /tmp
    tree.write("/etc/run.conf", settings)
    tree.write("/etc/systemd/system/run-command.service", UNIT)
    tree.archive.add_link(Path("/etc/systemd/system/multi-user.target.wants/run-command.service"),
                          Path("../run-command.service"))
    tree.archive.add_link(Path("/init"), Path("sbin/init"))
    tree.archive.finish()
    file.flush()
