#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The README and the manual against the code. docs/maintaining.md has the conventions."""

import ast
import csv
import errno
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "selftests/vm/tests"))

import harness  # noqa: E402

PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
ERRORS = (TOP / "docs/errors.md").read_text()

FENCE = re.compile(r"^( *)(```+|~~~+) *(.*)\n((?s:.*?))^ *\2 *$", re.M)
COMPILERS = {"c": "gcc -xc -std=gnu11 -O1", "c++": "g++ -xc++ -std=c++11"}
PRELUDES = {"c": "selftests/unit/data/docs.h", "c++": "selftests/unit/data/docs.hpp"}
STRICT = "-Wall -Wextra -Werror -Iuapi -Iuserlib/include -S -o /dev/null"
UNFINISHED = "-Wno-unused-variable -Wno-unused-but-set-variable"  # a fragment's results
SHELL = ("sh", "")
RECIPES = ("rust", "python")
DATA = ("text", "ini", "cmake")


class Block(NamedTuple):
    page: Path
    line: int
    tag: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(TOP)}:{self.line}"

    def located(self):
        return f'#line {self.line} "{self.page.relative_to(TOP)}"\n{self.text}'


def blocks(*tags):
    """Those with these tags, or all."""
    return [Block(page, text.count("\n", 0, found.start(4)) + 1, found[3],
                  textwrap.dedent(found[4]))
            for page in PAGES for text in [page.read_text()] for found in FENCE.finditer(text)
            if not tags or found[3] in tags]


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(next(each for each in (name, *(f"{name}-{n}" for n in range(1, 99)))
                       if each not in found))
    return found


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def complaint(command, text):
    """What the command says if it rejects this input."""
    run = subprocess.run(command.split(), input=text, cwd=TOP, text=True,
                         stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return (run.stdout or f"{command} failed\n") if run.returncode else ""


def rows(*sections):
    """The cells after the first, by each name in backticks there, in these parts of errors.md."""
    found = {}
    for section in sections:
        text = ERRORS.split(f"\n## {section}\n")[1].split("\n## ")[0]
        for line in re.findall(r"^\| (`.*) \|$", text, re.M):
            names, *cells = (cell.strip() for cell in line.split("|"))
            found.update(dict.fromkeys(re.findall(r"`([^`]+)`", names), cells))
    return found


def source(*patterns):
    return "".join(path.read_text() for pattern in patterns for path in TOP.glob(pattern))


class Case(unittest.TestCase):
    maxDiff = None

    def assert_none(self, findings):
        if text := "\n".join(filter(None, findings)):
            self.fail(f"\n{text}")


class Code(Case):
    def test_c_and_cxx_compile(self):
        jobs = []
        for tag, compiler in COMPILERS.items():
            self.assertTrue(blocks(tag))
            fragments = ""
            for number, block in enumerate(blocks(tag)):
                if re.search(r"^#include", block.text, re.M):
                    jobs.append((f"{compiler} {STRICT} -", block.located()))
                else:
                    fragments += f"void fragment{number}(void)\n{{\n{block.located()}}}\n"
            jobs.append((f"{compiler} {STRICT} {UNFINISHED} -include {PRELUDES[tag]} -", fragments))
        with ThreadPoolExecutor(2) as pool:
            self.assert_none(pool.map(complaint, *zip(*jobs)))

    def test_shell_parses(self):
        self.assertTrue(blocks(*SHELL))
        self.assert_none(
            f"{block}: {said}" for block in blocks(*SHELL)
            if (said := complaint("shellcheck -" if block.text[:2] == "#!" else "sh -n",
                                  block.text)))

    def test_python_parses(self):
        for block in blocks("python"):
            ast.parse(block.text, str(block))

    def test_each_function_that_is_named_exists(self):
        headers = source("userlib/include/**/*.h")
        self.assert_none(f"{page.name}: no header has {name})" for page in PAGES
                         for name in re.findall(r"`(pmcpin_\w+\()", prose(page))
                         if name not in headers)

    def test_no_block_escapes(self):
        self.assert_none(f"{block}: no check knows the tag '{block.tag}'" for block in blocks()
                         if block.tag not in (*COMPILERS, *SHELL, *RECIPES, *DATA))
        self.assert_none(f"{block}: this looks like C, so tag it c or c++"
                         for block in blocks(*SHELL, *DATA)
                         if re.search(r"^#include|\);\s*(/[*/].*)?$", block.text, re.M))
        self.assert_none(f"{page.name}: close the fence, or put one around: {found.strip()}"
                         for page in PAGES
                         for found in re.findall(r"(?:```|~~~|<pre|\n\n(?: {4}|\t)).*",
                                                 prose(page)))


class Recipes(Case):
    """Each is built and run by the commands in its first line, with Debian's own tools."""

    def sh(self, command, **variables):
        env = {"PATH": f"{TOP}/build/bin:/usr/bin:/bin", "PKG_CONFIG_PATH": self.folder,
               "LD_LIBRARY_PATH": TOP / "build/lib", "TMPDIR": self.folder, **variables}
        return subprocess.run(command, shell=True, cwd=self.folder, env=env, text=True,
                              capture_output=True)

    def built(self, kind):
        """For each language, the command that runs its recipe of that kind."""
        found = [block for block in blocks(*RECIPES) if f" {kind}." in block.text.split("\n")[0]]
        self.assertEqual(RECIPES, tuple(block.tag for block in found))
        for block in found:
            self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
            *builds, command = block.text.split("\n")[0].lstrip("/# ").split(" && ")
            (self.folder / f"{kind}.{'rs' if block.tag == 'rust' else 'py'}").write_text(block.text)
            (self.folder / "pmcpin.pc").write_text(
                source("packaging/pmcpin.pc.in").replace("@LIBDIR@", f"{TOP}/build/lib")
                .replace("@RPATH@", ""))
            for build in map(self.sh, builds):
                self.assertEqual((0, ""), (build.returncode, build.stderr), block)
            yield block.tag, command

    def test_they_count_or_say_why_not(self):
        for language, command in self.built("count"):
            for backend, said in (("none", os.strerror(errno.ENODATA)), ("wrong", "'wrong'")):
                run = self.sh(command, PMCPIN_BACKEND=backend)
                self.assertEqual((1, ""), (run.returncode, run.stdout), run.stderr)
                self.assertIn(said, run.stderr)
            if self.sh("pmcpin stat --backend perf -e instructions true").returncode:
                print(f"# note: this host has no PMU for perf, so {language} counted nothing")
                continue
            run = self.sh(command, PMCPIN_BACKEND="perf")
            self.assertEqual(0, run.returncode, run.stderr)
            # Rust's work is 1,000 nops, and Python's 1,000 additions.
            self.assertIn(int(run.stdout.split()[0]),
                          range(500, 1500) if language == "rust" else range(10_000, 1_000_000))

    def test_their_markers_are_traced(self):
        for _, command in self.built("mark"):
            run = self.sh(f"{command} >/dev/null && pmcpin report --csv pmcpin.trace")
            self.assertEqual(0, run.returncode, run.stderr)
            self.assertEqual([(region, str(tag), "0") for tag in range(1, 101)
                              for region in ("parse", "send")],
                             [(row["region"], row["tag"], row["depth"])
                              for row in csv.DictReader(run.stdout.splitlines())])


class Links(Case):
    def test_each_leads_somewhere(self):
        broken = []
        for page in PAGES:
            for link in links(page):
                if re.match(r"\w+:", link):
                    continue
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists() or anchor and anchor not in anchors(target):
                    broken.append(f"{page.name}: {link} leads nowhere")
        self.assert_none(broken)

    def test_each_page_has_one(self):
        reached = {(page.parent / link.partition("#")[0]).resolve()
                   for page in PAGES for link in links(page)}
        self.assert_none(f"no page links to {page.name}" for page in PAGES[1:]
                         if page not in reached)


class Errors(Case):
    def assert_listed(self, names, listed):
        self.assertTrue(names)
        self.assertEqual(set(names), set(listed))
        self.assert_none(f"{name} lacks a cause or a cure" for name in listed
                         if not all(listed[name]))

    def test_each_reason_has_its_errno_and_cure(self):
        headers = source("uapi/linux/pmcpin/reasons.h", "userlib/include/pmcpin.h")
        listed = rows("Refusals")
        self.assert_listed(re.findall(r"^\tPMCPIN_REASON_(\w+)", headers, re.M), listed)
        errnos = dict(re.findall(r"@PMCPIN_REASON_(\w+):[^@]*\((E[A-Z0-9]+)\)\n", headers))
        self.assertEqual({name: errnos.get(name, "Any") for name in listed},
                         {name: cells[0] for name, cells in listed.items()})

    def test_each_disturbance_has_its_cure(self):
        names = re.findall(r"#define PMCPIN_DISTURBED_(\w+)",
                           source("uapi/linux/pmcpin.h", "userlib/include/pmcpin.h"))
        self.assert_listed(names, rows("Disturbed counts"))

    def test_each_message_of_the_module_has_its_cure(self):
        """A row quotes a part of its message."""
        messages = re.findall(r'(?:\bpr_(?:err|warn)\w*\(\s*|#\s*error )"(.*)"',
                              source("kmod/**/*.[ch]"))
        messages += re.findall(r"^\$\(call pmcpin-needs,(.*)",
                               source("kmod/compat/Kbuild.include").replace("\\\n", ""), re.M)
        listed = rows("Loading the module", "Building the module")
        self.assert_listed([next((part for part in listed if part in message), message)
                            for message in messages], listed)


if __name__ == "__main__":
    harness.main()
