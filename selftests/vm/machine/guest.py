# SPDX-License-Identifier: GPL-2.0
"""Booting one guest, and judging how it ended."""

import contextlib
import json
import os
import re
import selectors
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import emulator, host, kernel_log, kernels, node, rootfs, tsc
from .cpus import CPUS
from .host import Error

Sink = Callable[[bytes], object]

MEMORY = "2G"
KERNEL_ARGS = " ".join((
    # The whole log reaches us, whatever the command does, and an oops ends the run.
    "console=ttyS0 ignore_loglevel printk.time=1 printk.devkmsg=on no_console_suspend",
    "oops=panic panic=-1",
    # On a busy host these checks fail: one panics, the other gives up the TSC.
    "no_timer_check tsc=reliable",
    # Cryptographic self-tests take a second of each boot.
    "cryptomgr.notests initcall_blacklist=crypto_kdf108_init,jent_mod_init,init_encrypted"))
# The third port gets a line of its own: ISA interrupts cannot be shared.
SERIAL_PORTS = {"log": "index=0", "out": "index=1", "err": "index=2,irq=5"}
MONITOR_TIMEOUT = 5
# The lines of the monitor's answers that place a hang; CS matters in real mode.
STATE = re.compile(r"^(?:VM status|CPU#|[ER]IP=|CS =)[^\r\n]*", re.M)


@dataclass(frozen=True)
class Guest:
    command: Sequence[str]  # empty for a shell on our terminal
    cpu: str = "skylake"
    kernel: str = "6.12"
    smp: int = 2
    copy: Sequence[str] = ()
    append: str = ""
    load: bool = True
    timeout: float | None = 300
    qemu: str | None = None
    kvm: bool = False
    node: bool = False  # Debian with its own kernel; nothing of ours is there, or loaded


class Outcome(NamedTuple):
    status: int
    failure: str | None  # why the run failed, whatever the command says
    log: str


def check(guest: Guest) -> None:
    """Refuse what cannot work before spending minutes on building."""
    host.require("CPU", guest.cpu, CPUS)
    host.require("kernel", guest.kernel, kernels.NAMES)
    if guest.qemu and not shutil.which(guest.qemu):
        raise Error(f"{guest.qemu} is not a program; give --qemu the path of "
                    f"a {emulator.BINARY}")
    if guest.kvm and not os.access("/dev/kvm", os.R_OK | os.W_OK):
        raise Error("/dev/kvm is not available; join the group kvm, or leave "
                    "out --kvm")


def settings(guest: Guest) -> str:
    return (f"export PMCPIN_TEST_MACHINE={'kvm' if guest.kvm else guest.cpu}\n"
            f"load={'yes' if guest.load else ''}\n"
            f"folder={shlex.quote(os.getcwd())}\n"
            f"set -- {shlex.join(guest.command)}\n")


def qemu_command(guest: Guest, image: Path, initramfs: str) -> list[str]:
    cpu = CPUS[guest.cpu]
    if guest.kvm:
        cpu_args, append = ["-accel", "kvm", "-cpu", "host,pmu=on"], ""
    else:
        cpu_args = ["-accel", "tcg,thread=multi", *cpu.qemu_args]
        append = f"tsc_early_khz={tsc.khz()}"
        # An older kernel lets pti=on outrank nopti, wherever they stand.
        if "nopti" not in guest.append.split():
            append += f" {cpu.append}"
    if guest.node:
        cpu_args += node.QEMU_ARGS
        append += f" {node.KERNEL_ARGS}"
    return [guest.qemu or str(emulator.binary()), *cpu_args,
            "-L", str(emulator.firmware()), "-machine", "pc", "-nodefaults",
            "-no-user-config", "-nic", "none", "-display", "none",
            "-no-reboot", "-smp", str(guest.smp),
            "-m", node.MEMORY if guest.node else MEMORY,
            "-kernel", str(image), "-initrd", initramfs,
            "-append", f"{KERNEL_ARGS} {append} {guest.append}"]


class Monitor:
    """Wakes the guest whenever it suspends, and says where a hung one stands."""

    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.partial = b""
        self.notes: list[str] = []  # for the end of the log
        self.unanswered = 0
        self.send("qmp_capabilities")

    def send(self, command: str, arguments: dict[str, str] | None = None) -> None:
        self.unanswered += 1
        self.channel.sendall(json.dumps({"execute": command,
                                         "arguments": arguments or {}}).encode())

    def receive(self, data: bytes) -> None:
        *lines, self.partial = (self.partial + data).split(b"\n")
        for message in map(json.loads, lines):
            answer = message.get("return")
            if "return" in message or "error" in message:
                self.unanswered -= 1
            if message.get("event") == "SUSPEND":
                self.send("system_wakeup")
            elif "error" in message:
                self.notes.append(message["error"]["desc"])
            elif isinstance(answer, str):
                self.notes += STATE.findall(answer)

    def note_state(self) -> None:
        """Ask for the run state and each CPU's position. QEMU itself may be what hangs."""
        self.channel.settimeout(MONITOR_TIMEOUT)
        with contextlib.suppress(OSError):
            for question in ("info status", "info registers -a"):
                self.send("human-monitor-command", {"command-line": question})
            while self.unanswered and (data := self.channel.recv(65536)):
                self.receive(data)
        if self.unanswered:
            self.notes.append("the monitor does not answer")


def relay(sinks: dict[socket.socket, Sink], timeout: float | None) -> bool:
    """Feed the sinks until QEMU exits. Return False if time runs out."""
    deadline = time.monotonic() + timeout if timeout else None
    with selectors.DefaultSelector() as selector:
        for channel in sinks:
            selector.register(channel, selectors.EVENT_READ, channel)
        while selector.get_map():
            left = deadline - time.monotonic() if deadline else None
            if left is not None and left <= 0:
                return False
            for key, _ in selector.select(left):
                data = b""
                with contextlib.suppress(ConnectionResetError):
                    data = key.data.recv(65536)
                if data:
                    sinks[key.data](data)
                else:
                    selector.unregister(key.data)
            # Ports send a byte at a time; let them accumulate.
            time.sleep(0.0005)
    return True


def judge(log: str, finished: bool, timeout: float | None) -> Outcome:
    complaint = kernel_log.complaint(log)
    status = kernel_log.exit_status(log)
    if complaint:
        return Outcome(host.FAILED, f"the kernel reported: {complaint}", log)
    if not finished:
        return Outcome(host.TIMED_OUT, f"timed out after {timeout:g} s", log)
    if status is None:
        return Outcome(host.FAILED,
                       "the guest stopped before the command ended", log)
    return Outcome(status, None, log)


def run(guest: Guest, out: Sink, err: Sink) -> Outcome:
    """Build what is missing, boot, and pass on the command's output."""
    check(guest)
    host.install_packages()
    copies = rootfs.copy_paths(guest.copy)
    log = bytearray()

    with contextlib.ExitStack() as stack:
        initramfs = stack.enter_context(tempfile.TemporaryFile())
        if guest.node:
            image = node.image()
            node.write(initramfs, copies, settings(guest))
        else:
            kernel = kernels.get(guest.kernel)
            image = kernel.image
            rootfs.write(initramfs, kernel, copies, settings(guest))
        command = [*host.TETHER, *qemu_command(
            guest, image, f"/dev/fd/{initramfs.fileno()}")]
        far_ends = []

        def connect(name: str) -> socket.socket:
            near, far = socket.socketpair()
            stack.enter_context(near)
            far_ends.append(stack.enter_context(far))
            command.extend(["-chardev", f"socket,id={name},fd={far.fileno()}"])
            return near

        monitor = Monitor(connect("monitor"))
        sinks = {monitor.channel: monitor.receive,
                 connect("log"): log.extend, connect("err"): err}
        if guest.command:
            sinks[connect("out")] = out
        else:
            command += ["-chardev", "stdio,id=out,signal=off"]
        command += ["-mon", "chardev=monitor,mode=control"]
        for name, port in SERIAL_PORTS.items():
            command += ["-device", f"isa-serial,chardev={name},{port}"]

        messages = stack.enter_context(tempfile.TemporaryFile())
        qemu = stack.enter_context(subprocess.Popen(
            command, stdin=subprocess.DEVNULL if guest.command else None,
            stderr=messages,
            pass_fds=[initramfs.fileno(), *(far.fileno() for far in far_ends)]))
        try:
            for far in far_ends:
                far.close()
            finished = relay(sinks, guest.timeout)
            if not finished:
                monitor.note_state()
        finally:
            stop(qemu)
        messages.seek(0)
        log += messages.read()
        log += "".join(f"qemu: {note}\n" for note in monitor.notes).encode()

    return judge(log.decode(errors="replace").replace("\r", ""), finished,
                 guest.timeout)


def stop(qemu: "subprocess.Popen[bytes]") -> None:
    """Ask first, so that QEMU can restore the terminal."""
    qemu.terminate()
    try:
        qemu.wait(5)
    except subprocess.TimeoutExpired:
        qemu.kill()
