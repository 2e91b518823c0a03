#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The library in other people's builds: inside a CMake project, and against an old glibc."""

import json
import os
import re
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "selftests/vm/tests"))

import harness  # noqa: E402
import packaging_test  # noqa: E402

VERSION = packaging_test.VERSION
DATA = TOP / "selftests/unit/data"
OLDEST_GLIBC = (2, 28)

PARENT = """
cmake_minimum_required(VERSION 3.14)
project(user {language})
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
add_compile_options(-masm=intel -Wall -Wextra -Wconversion -pedantic-errors -Werror {options})
add_library(before OBJECT user.{suffix})
{take}
if(CMAKE_PROJECT_VERSION OR NOT CMAKE_BUILD_TYPE STREQUAL "{build_type}")
  message(FATAL_ERROR "the parent has changed")
endif()
set_target_properties(before PROPERTIES EXCLUDE_FROM_ALL ON)
foreach(kind pmcpin static)
  add_executable(uses_${{kind}} user.{suffix} measuring.{suffix})
  target_link_libraries(uses_${{kind}} PRIVATE pmcpin::${{kind}})
endforeach()
install(TARGETS uses_static DESTINATION bin)
"""

FETCH = """
include(FetchContent)
FetchContent_Declare(pmcpin SOURCE_DIR "${CMAKE_SOURCE_DIR}/the source")
FetchContent_MakeAvailable(pmcpin)
"""


class Copy(packaging_test.Scratch):
    def setUp(self):
        """$S is a copy of the source, with neither the module nor the command."""
        super().setUp()
        self.root /= "a project"
        self.source = self.root / "the source"
        self.source.mkdir(parents=True)
        self.sh('cp -r CMakeLists.txt VERSION record.mk uapi userlib "$S"')

    def sh(self, command, works=True):
        return super().sh(f"unset MAKEFLAGS; S='{self.source}'; {command}", works)


class CMake(Copy):
    def build(self, settings, suffix, **parent):
        for name in "user", "measuring":
            (self.root / f"{name}.{suffix}").write_text(f'#include "{DATA}/{name}.c"\n')
        (self.root / "CMakeLists.txt").write_text(PARENT.format(suffix=suffix, **parent))
        source = self.sh('ls -lR --full-time "$S"')
        self.sh(f'cmake -S "$T" -B "$T/b" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON {settings}')
        self.assertNotIn("warning", self.sh('cmake --build "$T/b"'))
        self.assertEqual(self.sh('ls -lR --full-time "$S"'), source)
        for kind in "pmcpin", "static":
            self.assertEqual(self.sh(f'"$T/b/uses_{kind}"'), VERSION)

        # A user's flags are those from before pmcpin came, and the folders of its headers.
        before, *after = (
            re.sub(r' -isystem "[^"]*"| -o .*', "", entry["command"]).split()
            for name in ("before", "uses_pmcpin", "uses_static")
            for entry in json.loads((self.root / "b/compile_commands.json").read_text())
            if f"/{name}.dir/" in entry["command"])
        self.assertEqual(after, [before, before])

        self.sh('DESTDIR="$T/installed" cmake --install "$T/b" --prefix /p')
        self.assertEqual(self.sh('find "$T/installed" ! -type d -printf %P'), "p/bin/uses_static")

    def needed(self, path):
        return re.findall(r"NEEDED +(\S+)", self.sh(f'objdump -p "$T/b/{path}"'))

    def test_a_c_project_fetches_it_static_with_gcc(self):
        self.build("-DCMAKE_C_COMPILER=gcc", "c", language="C", take=FETCH, build_type="",
                   options="")
        self.assertEqual(self.needed("uses_pmcpin"), ["libc.so.6"])

    def test_a_cxx_project_adds_it_shared_with_clang(self):
        self.build("-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 "
                   "-DCMAKE_BUILD_TYPE=Debug -DBUILD_SHARED_LIBS=ON", "cc", language="CXX",
                   take='add_subdirectory("the source" p)', build_type="Debug",
                   options="-std=c++17 -fno-rtti -ffast-math")
        self.assertIn("libpmcpin.so.0", self.needed("uses_pmcpin"))
        self.assertNotIn("libpmcpin.so.0", self.needed("uses_static"))

        def interface(library):
            return self.sh(f"nm -D --defined-only -j {library}; readelf -d {library} | "
                           "grep -oE 'soname.*|NODELETE|BIND_NOW'")

        self.assertEqual(interface('"$T/b/p/libpmcpin.so"'), interface("build/lib/libpmcpin.so"))

    def test_the_makefile_is_not_overwritten(self):
        self.assertIn("would overwrite", self.sh('cd "$S" && cmake .', works=False))
        self.assertFalse((self.source / "Makefile").exists())


class OldGlibc(Copy):
    def test_the_library_needs_nothing_after_2_28(self):
        """Debian's oldest is 2.31, so the symbols' versions stand for the rest of the way."""
        root = os.environ.get("PMCPIN_SYSROOT") or self.sh(
            "selftests/vm/provide sysroot 2>/dev/null")
        folders = [f"{root}/{usr}{lib}" for usr in ("", "usr/")
                   for lib in ("lib/x86_64-linux-gnu", "lib64")]
        # Without -B, Debian's gcc finds the host's libc beside itself.
        cc = f"gcc --sysroot={root} " + " ".join(f"-B{folder}" for folder in folders)
        self.sh(f'make -s -C "$S" -f record.mk -f userlib/build.mk --eval=FORCE: library '
                f'VERSION={VERSION} CC="{cc}" CFLAGS=-Werror')

        symbols = self.sh('nm -D --undefined-only -j "$S/build/lib/libpmcpin.so"')
        versions = re.findall(r"(\w+)@GLIBC_(\d+)\.(\d+)", symbols)
        self.assertIn(("pthread_once", "2", "2"), versions)
        self.assertEqual([name for name, *version in versions
                          if tuple(map(int, version)) > OLDEST_GLIBC], [])

        [private] = re.findall("Libs.private:(.*)", (TOP / "packaging/pmcpin.pc.in").read_text())
        for library in '"$S/build/lib/libpmcpin.so"', f'"$S/build/lib/libpmcpin.a" {private}':
            self.sh(f"{cc} -Werror -Iuapi -Iuserlib/include {DATA}/user.c {DATA}/measuring.c "
                    f'{library} -Wl,-rpath-link,{":".join(folders)} -o "$T/user"')
            self.assertEqual(self.sh(f"{root}/lib64/ld-linux-x86-64.so.2 --library-path "
                                     f'"$S/build/lib:{":".join(folders)}" "$T/user"'), VERSION)


if __name__ == "__main__":
    harness.main()
