# SPDX-License-Identifier: GPL-2.0
"""Writing the "newc" archives that Linux unpacks into its first file system."""

import stat
from pathlib import PurePath
from typing import IO


class Archive:
    """Entries belong to root. A later entry replaces an earlier one."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def add(self, path: PurePath, mode: int, data: bytes) -> None:
        name = bytes(path).lstrip(b"/") + b"\0"
        # inode, mode, uid, gid, links, mtime, size, four device numbers,
        # the name's size and a checksum
        fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name), 0)
        header = b"070701" + b"".join(b"%08x" % field for field in fields)
        for part in header + name, data:
            self.file.write(part)
            self.file.write(bytes(-len(part) % 4))

    def add_folder(self, path: PurePath, mode: int = 0o755) -> None:
        self.add(path, stat.S_IFDIR | mode, b"")

    def add_file(self, path: PurePath, data: bytes, mode: int) -> None:
        self.add(path, stat.S_IFREG | mode, data)

    def add_link(self, path: PurePath, target: PurePath) -> None:
        self.add(path, stat.S_IFLNK | 0o777, bytes(target))

    def finish(self) -> None:
        self.add(PurePath("TRAILER!!!"), 0, b"")
