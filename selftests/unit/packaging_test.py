#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Installing under DESTDIR, the tarball, and the build's refusals. The system is never touched."""

import re
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "selftests/vm/tests"))

import harness  # noqa: E402

VERSION = (TOP / "VERSION").read_text().strip()
PROGRAM = TOP / "selftests/unit/data/user.c"

CMAKE = f"""
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(pmcpin 999 QUIET)
if(pmcpin_FOUND)
  message(FATAL_ERROR "an old version passes for a new one")
endif()
find_package(pmcpin {VERSION} REQUIRED)
foreach(kind pmcpin static)
  add_executable(${{kind}} {PROGRAM})
  target_link_libraries(${{kind}} PRIVATE pmcpin::${{kind}})
endforeach()
"""


class Scratch(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="pmcpin-")))

    def sh(self, command, works=True):
        """$T is the scratch folder."""
        done = subprocess.run(f"T='{self.root}'; {command}", shell=True, cwd=TOP, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode == 0, works, done.stdout)
        return done.stdout.strip()

    def files(self):
        return {str(path.relative_to(self.root)) for path in self.root.rglob("*")
                if not path.is_dir()}


class Install(Scratch):
    def test_uninstall_removes_all_and_only_that(self):
        where = 'DESTDIR="$T/a node" PREFIX=/opt/p'
        others = {"a node/opt/p/lib/pkgconfig/other.pc", "a node/usr/src/pmcpin-0.0.1.tar.xz"}
        for path in map(self.root.joinpath, others):
            path.parent.mkdir(parents=True)
            path.touch()

        self.sh(f"umask 077; make -s install {where}")
        self.assertLessEqual({f"a node/{name}" for name in (
            "opt/p/bin/pmcpin", "opt/p/include/pmcpin.h", "opt/p/include/linux/pmcpin.h",
            "opt/p/share/man/man1/pmcpin.1", "opt/p/share/bash-completion/completions/pmcpin",
            "etc/udev/rules.d/60-pmcpin.rules", "etc/systemd/system/pmcpin.service",
            f"usr/src/pmcpin-{VERSION}/kmod/main.c")}, self.files())
        self.assertEqual(self.sh('find "$T/a node" ! -perm -o=r'), "")
        self.assertIn(f"PACKAGE_VERSION={VERSION}\n", self.sh('cat "$T"/*/usr/src/*/dkms.conf'))

        self.sh(f"make -s uninstall {where}")
        self.assertEqual(self.files(), others)
        self.assertEqual(self.sh('find "$T" -mindepth 1 -type d -name "*pmcpin*"'), "")

    def test_a_source_tree_in_the_way_is_spared(self):
        tree = self.root / f"usr/src/pmcpin-{VERSION}"
        tree.mkdir(parents=True)
        (tree / "Makefile").touch()
        for target in "install", "uninstall":
            self.assertIn("move it out of /usr/src",
                          self.sh(f"make -s {target} DESTDIR=$T", works=False))
            self.assertEqual(self.files(), {f"usr/src/pmcpin-{VERSION}/Makefile"})

    def test_a_bad_folder_is_refused(self):
        for setting in "PREFIX=here", "'PREFIX=/a b'", "BINDIR=":
            self.assertIn("BINDIR is", self.sh(f"make install DESTDIR=$T {setting}", works=False))
        self.assertEqual(self.files(), set())

    def test_pkg_config_builds_a_program(self):
        self.sh("make -s install-userland DESTDIR=$T PREFIX=/opt/p")
        ask = "PKG_CONFIG_LIBDIR=$T/opt/p/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$T pkg-config pmcpin"
        self.assertEqual(self.sh(f"{ask} --modversion"), VERSION)

        self.sh(f"g++ {PROGRAM} $({ask} --cflags --libs) -o $T/shared")
        self.assertRegex(self.sh("objdump -p $T/shared"), "NEEDED +libpmcpin.so.0")
        self.assertNotRegex(self.sh("objdump -p $T/shared"), "RPATH|RUNPATH")
        self.assertEqual(self.sh("LD_LIBRARY_PATH=$T/opt/p/lib $T/shared"), VERSION)

        self.sh(f"gcc -static {PROGRAM} $({ask} --static --cflags --libs) -o $T/static")
        self.assertEqual(self.sh("$T/static"), VERSION)

    def test_a_program_finds_the_library_in_a_private_prefix(self):
        self.sh("make -s install-library PREFIX=$T/p LDCONFIG=true")
        flags = "$(PKG_CONFIG_PATH=$T/p/lib/pkgconfig pkg-config --cflags --libs pmcpin)"
        self.assertEqual(self.sh(f"gcc {PROGRAM} {flags} -o $T/user && $T/user"), VERSION)
        self.assertIn(f"{self.root}/p/lib/libpmcpin.so.0", self.sh("ldd $T/user"))

    def test_cmake_builds_a_program(self):
        self.sh("make -s install-library DESTDIR=$T PREFIX=/p LIBDIR=/p/lib/x86_64-linux-gnu")
        (self.root / "CMakeLists.txt").write_text(CMAKE)
        self.sh("cmake -S $T -B $T/b -DCMAKE_PREFIX_PATH=$T/p && cmake --build $T/b")
        for kind in "pmcpin", "static":
            self.assertEqual(self.sh(f"$T/b/{kind}"), VERSION)
            self.assertEqual("libpmcpin.so.0" in self.sh(f"objdump -p $T/b/{kind}"),
                             kind == "pmcpin")


class Tarball(Scratch):
    def test_it_makes_itself_again_without_git(self):
        """make deb compiles it."""
        name = f"build/pmcpin-{VERSION}.tar.xz"
        self.sh(f"XZ_OPT=-0 make -s dist && tar -xf {name} -C $T")
        self.sh("mkdir $T/bin && ln -s /bin/false $T/bin/git")
        self.sh(f"PATH=$T/bin:$PATH XZ_OPT=-0 make -s -C $T/pmcpin-{VERSION} dist")
        self.sh(f"cmp {name} $T/pmcpin-{VERSION}/{name}")
        with tarfile.open(TOP / name) as archive:
            self.assertIn(f"pmcpin-{VERSION}/kmod/main.c", archive.getnames())


class Kernel(Scratch):
    def test_what_it_lacks_is_said_once(self):
        headers = self.sh("selftests/vm/provide headers 6.12 2>/dev/null")
        self.sh("make -s install-source DESTDIR=$T")
        for setting, named in (("CONFIG_X86_64=", "x86-64"), ("VERSION=4", "5.10"),
                               ("CONFIG_PREEMPT_NOTIFIERS=", "CONFIG_KVM"),
                               ("CONFIG_TRACEPOINTS=", "CONFIG_TRACEPOINTS"),
                               ("CONFIG_TRIM_UNUSED_KSYMS=y", "CONFIG_TRIM_UNUSED_KSYMS")):
            said = self.sh(f"make -s -j4 -C {headers} M=$T/usr/src/pmcpin-{VERSION} {setting}",
                           works=False)
            [sentence] = [line for line in said.splitlines() if not re.match(r"make\b", line)]
            self.assertRegex(sentence, f"pmcpin needs .*{named}.*; use another kernel")


if __name__ == "__main__":
    harness.main()
