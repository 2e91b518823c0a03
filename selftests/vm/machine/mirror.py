# SPDX-License-Identifier: GPL-2.0
"""Finding the Debian mirror that the host uses.

`apt-get indextargets` would save parsing apt's sources, but it cannot tell Debian from a
vendor's "bookworm main": it omits Signed-By, and has an Origin only after `apt-get update`.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .host import Error

DEBIAN_SUITE = re.compile(
    r"(bullseye|bookworm|trixie|forky|sid|(old|un)*stable|testing)(-security)?")


class Mirror(NamedTuple):
    main: str
    security: str


class Source(NamedTuple):
    uri: str
    suite: str
    components: list[str]
    keyring: str

    def is_debian(self) -> bool:
        """Vendors reuse Debian's suite names, but sign with their own key."""
        return (DEBIAN_SUITE.fullmatch(self.suite) is not None
                and "main" in self.components
                and not self.uri.startswith("cdrom:")
                and (not self.keyring or "debian-archive" in self.keyring))


def one_line_sources(text: str) -> Iterator[Source]:
    pattern = r"^\s*deb\s+(\[.*?\])?\s*(\S+)[ \t]+(\S+)([^#\n]*)"
    for options, uri, suite, rest in re.findall(pattern, text, re.M):
        keyring = options.partition("signed-by=")[2]
        yield Source(uri, suite, rest.split(), keyring)


def deb822_sources(text: str) -> Iterator[Source]:
    text = re.sub(r"^#.*\n?", "", text, flags=re.M)
    for stanza in re.split(r"\n\s*\n", text):
        fields = {name.lower(): value.split() for name, value in re.findall(
            r"^([\w-]+):(.*(?:\n[ \t].*)*)", stanza, re.M)}
        if fields.get("enabled") == ["no"] or not fields.get("uris"):
            continue
        for suite in fields.get("suites", []):
            yield Source(fields["uris"][0], suite,
                         fields.get("components", []),
                         " ".join(fields.get("signed-by", [])))


def sources(apt: Path) -> Iterator[Source]:
    for file in [*apt.glob("sources.list"),
                 *sorted(apt.glob("sources.list.d/*"))]:
        if file.suffix == ".list":
            yield from one_line_sources(file.read_text())
        elif file.suffix == ".sources":
            yield from deb822_sources(file.read_text())


def find(apt: Path = Path("/etc/apt")) -> Mirror:
    main = os.environ.get("PMCPIN_MIRROR", "").split()
    security = main[1:]
    if not main:
        for source in filter(Source.is_debian, sources(apt)):
            is_security = source.suite.endswith("-security")
            (security if is_security else main).append(source.uri)
    if not main:
        raise Error(f"{apt} names no Debian mirror; "
                    "set PMCPIN_MIRROR to the address of one")
    security.append(main[0].rstrip("/") + "-security")
    return Mirror(main[0], security[0])
