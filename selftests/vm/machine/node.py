# SPDX-License-Identifier: GPL-2.0
"""The guest as a Debian node: systemd, DKMS and a compiler, but nothing of pmcpin."""

import io
import os
from pathlib import Path
from typing import IO

from . import cache, debian, host, kernels, rootfs

SUITE = "bookworm"
KERNEL = "6.1"
DISK_MODULES = ("ata_piix", "sd_mod", "crc32c_generic", "ext4")

# With these features, Linux and libc copy with "rep movsb", which QEMU does byte by byte.
QEMU_ARGS = ("-global", "x86_64-cpu.erms=off", "-global", "x86_64-cpu.fsrm=off")
KERNEL_ARGS = " ".join((
    # The console is the kernel's alone, and no housekeeping starts in mid-test.
    "systemd.show_status=no systemd.getty_auto=no systemd.mask=timers.target",
    "systemd.log_level=notice init_on_alloc=0"))

# There is no network, so what apt would fetch later is here already.
PACKAGES = (
    "systemd-sysv", "udev", "dbus", "sudo", "procps", "man-db", "bash-completion",
    "openssl", "ccache",
    # For "make install"
    "dkms", "gcc", "git", "libc6-dev", "libdw-dev", "libjson-c-dev", "pkgconf",
    "zlib1g-dev",
    # For our packages
    "adduser", "libbenchmark1debian", "libc6-i386", "libpapi7.0", "libpfm4", "linux-perf",
    # For the headers of Linux 6.12
    "pahole")

# The initramfs has the disk's drivers, and depmod would read them all at each turn of DKMS.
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


# In place of Debian's initramfs, which the emulator would take minutes to make.
INIT = b"""\
#!/bin/sh -e
mount -t devtmpfs devtmpfs /dev
for module in /lib/modules/*.ko; do insmod $module; done
until [ -b /dev/sda ]; do sleep 0.1; done
mount -t ext4 -o noatime /dev/sda /root
cd /root
cpio -idu </files.cpio
exec switch_root /root /sbin/init
"""


def bootstrap(tarball: Path) -> None:
    options = "\n".join(NO_DRIVERS)
    host.call(
        "making a Debian root file system", "mmdebstrap", "--variant=apt", "--arch=amd64",
        f"--mode={'root' if os.getuid() == 0 else 'fakechroot'}",
        f"--include={','.join(PACKAGES)}",
        *(f"--include={deb}" for deb in kernels.packages(KERNEL)),
        "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount",
        *(f"--dpkgopt={option}" for option in NO_DRIVERS + NO_DOCUMENTS),
        # Packages that are installed in the guest keep their documents.
        f"--customize-hook=echo '{options}' >\"$1\"/etc/dpkg/dpkg.cfg.d/99mmdebstrap",
        SUITE, tarball, *debian.source_list(SUITE, "deb").splitlines(),
        env={"INITRD": "No"}, cure=debian.CURE)


def base() -> Path:
    """Return a folder with the node's disk, and with the same files in root/."""
    def fill(folder: Path) -> None:
        host.install_packages("node")
        bootstrap(folder / "root.tar")
        host.call("making the node's disk", "fakeroot", "sh", "-ec",
                  "mkdir root; tar -xf root.tar --numeric-owner -C root; rm root.tar; "
                  "/sbin/mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -d root disk 3G",
                  cwd=folder)

    debs = [deb.name for deb in kernels.packages(KERNEL)]
    return cache.entry("node", (SUITE, debs, PACKAGES, NO_DRIVERS, NO_DOCUMENTS), fill)


def new_disk(path: Path) -> Path:
    host.call("copying the node's disk", "cp", "--sparse=always", base() / "disk", path)
    return path


def drive(disk: Path | None) -> list[str]:
    """Without a disk of the caller's, what the guest writes is lost."""
    name = str(disk or base() / "disk").replace(",", ",,")
    return ["-drive", f"file={name},format=raw,cache=unsafe,snapshot={'off' if disk else 'on'}"]


def files(copies: list[Path], settings: str) -> bytes:
    """What a boot adds to the disk. Copies come without their libraries."""
    file = io.BytesIO()
    tree = rootfs.Tree(file)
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
    tree.archive.finish()
    return file.getvalue()


def write(file: IO[bytes], kernel: str, copies: list[Path], settings: str) -> Path:
    """Write an initramfs that boots the disk, and return the kernel's image."""
    file.write(rootfs.base(set()).read_bytes())
    tree = rootfs.Tree(file)
    tree.copy(kernels.modules(kernel, "disk", *DISK_MODULES), Path("/lib/modules"))
    tree.archive.add_file(Path("/files.cpio"), files(copies, settings), 0o644)
    tree.archive.add_file(Path("/init"), INIT, 0o755)
    tree.archive.finish()
    file.flush()
    return kernels.get(kernel).image
