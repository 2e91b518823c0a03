# SPDX-License-Identifier: GPL-2.0
"""The kernels that the test machine boots."""

import lzma
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from . import cache, debian, debug_kernel, linux_source, toolchain
from .host import require

# Each is whatever the suite's linux-image-FLAVOUR currently depends on.
STOCK = {
    "5.10": ("bullseye", "amd64"),
    "6.1": ("bookworm", "amd64"),
    "6.12": ("bookworm", "6.12-amd64"),
    "6.12-rt": ("bookworm", "6.12-rt-amd64"),
    "latest": (f"{toolchain.SUITE}-backports", "amd64"),
}
NAMES = (*STOCK, "debug")
# The time-outs of jobs and of tests are multiplied by this on the kernel given.
SLOWDOWN = {"debug": 5}
PARTS = "linux-(image|binary|modules|base|headers|kbuild)-"

# Raise this when fill_stock() changes what it makes.
LAYOUT = 2


class Kernel(NamedTuple):
    name: str
    image: Path
    headers: Path  # for make -C
    modules: list[Path]  # loaded at boot


def relocate_headers(root: Path, compiler: str) -> Path:
    """Make Debian's headers work from where they were unpacked."""
    headers = debian.find(root, "usr/src/linux-headers-*-amd64")
    makefile = headers / "Makefile"
    makefile.write_text(
        makefile.read_text().replace("/usr/src/", f"{root}/usr/src/"))
    with open(headers / ".kernelvariables", "a") as variables:
        variables.write(f"CC = {compiler}\n")
        variables.write("PAHOLE = no-pahole\n")
    # Spare the host pahole. Only make reads this file, so the ABI is the same.
    with open(headers / "include/config/auto.conf", "a") as config:
        config.write("CONFIG_DEBUG_INFO_BTF_MODULES=\n"
                     "CONFIG_PAHOLE_VERSION=0\n")
    return headers


def read_module(root: Path, name: str) -> bytes:
    """In a module's name, a hyphen and an underscore are the same."""
    pattern = f"lib/modules/*/kernel/**/{re.sub('[-_]', '[-_]', name)}.ko*"
    path = debian.find(root, pattern, f"usr/{pattern}")
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def fill_stock(folder: Path, debs: list[Path], own_compiler: bool) -> None:
    root = folder / "root"
    debian.unpack(debs, root)
    compiler = str(toolchain.adopt(root)) if own_compiler else "gcc"
    (folder / "headers").symlink_to(relocate_headers(root, compiler))

    image = debian.find(root, "usr/lib/modules/*/vmlinuz", "boot/vmlinuz-*")
    shutil.copy(image, folder / "vmlinuz")

    (folder / "msr.ko").write_bytes(read_module(root, "msr"))
    shutil.rmtree(debian.find(root, "lib/modules", "usr/lib/modules"))


def packages(name: str) -> list[Path]:
    suite, flavour = STOCK[name]
    return debian.packages(suite, f"linux-image-{flavour}",
                           f"linux-headers-{flavour}", follow=PARTS)


def kselftest(name: str) -> Path:
    """The folder of this kernel's harness."""
    require("kernel", name, STOCK)
    version = re.findall(r"_(\d+\.\d+)", packages(name)[0].name)[0]
    return linux_source.kselftest((STOCK[name][0], version))


def modules(name: str, purpose: str, *wanted: str) -> Path:
    """A folder with these modules and all that they need, named in the order of loading."""
    debs = [deb for deb in packages(name) if re.match("linux-(image|binary|modules)-", deb.name)]

    def fill(folder: Path) -> None:
        found: dict[str, bytes] = {}

        def add(module: str) -> None:
            data = read_module(folder / "root", module)
            for needed in re.findall(rb"\0depends=([^\0]+)", data):
                for each in needed.decode().split(","):
                    add(each)
            found.setdefault(module, data)

        debian.unpack(debs, folder / "root")
        for module in wanted:
            add(module)
        shutil.rmtree(folder / "root")
        (folder / purpose).mkdir()
        for index, (module, data) in enumerate(found.items()):
            (folder / f"{purpose}/{index:02}-{module}.ko").write_bytes(data)

    return cache.entry(f"{purpose}-{name}", [deb.name for deb in debs], fill) / purpose


def kvm_modules(name: str) -> Path:
    return modules(name, "kvm", "kvm-amd")


def get(name: str) -> Kernel:
    require("kernel", name, NAMES)
    if name == "debug":
        build = debug_kernel.build()
        return Kernel(name, build / "arch/x86/boot/bzImage", build, [])

    suite, _ = STOCK[name]
    own_compiler = suite.startswith(toolchain.SUITE)
    debs = packages(name)
    if own_compiler:
        debs += toolchain.packages()
    folder = cache.entry(
        f"kernel-{name}", (LAYOUT, [deb.name for deb in debs]),
        lambda folder: fill_stock(folder, debs, own_compiler))
    return Kernel(name, folder / "vmlinuz", (folder / "headers").resolve(),
                  [folder / "msr.ko"])
