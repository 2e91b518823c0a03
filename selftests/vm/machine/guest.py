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
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, NamedTuple

from . import emulator, host, kernel_log, kernels, node, rootfs, tsc
from .cpus import CPUS, KVM_HOSTS
from .host import Error

Sink = Callable[[bytes], object]

MEMORY = "2G"
KVM_HOST_MEMORY = "3G"
KERNEL_ARGS = " ".join((
    # The whole log reaches us, whatever the command does, and an oops ends the run.
    "console=ttyS0 ignore_loglevel printk.time=1 printk.devkmsg=on no_console_suspend",
    "oops=panic panic=-1",
    # On a busy host these checks fail: one panics, the other gives up the TSC.
    "no_timer_check tsc=reliable",
    # Cryptographic self-tests take a second of each boot.
    "cryptomgr.notests initcall_blacklist=crypto_kdf108_init,jent_mod_init,init_encrypted"))
TCG_ARGS = ("-accel", "tcg,thread=multi")
# An instruction takes 4 ns, and idle time is skipped. QEMU then runs the CPUs in turn.
ICOUNT_ARGS = ("-accel", "tcg,thread=single", "-icount", "shift=2,sleep=off")
ICOUNT_TSC_KHZ = 1_000_000
# The third port gets a line of its own: ISA interrupts cannot be shared.
SERIAL_PORTS = {"log": "index=0", "out": "index=1", "err": "index=2,irq=5"}
# On KVM's host this carries the guest's log; in the guest it leads to on-host's shell.
NESTED_PORT = {"nest": "index=3,irq=7"}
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
    disk: Path | None = None  # from node.new_disk(): it is kept, and boots the kernel above
    nested: bool = False  # under KVM, on a host that has the CPU and the kernel
    icount: bool = False  # the guest's clocks follow its instructions, and not the host's time
    noisy: bool = False  # the PMU is as inexact as silicon, and the tests take it for that
    seed: int = 1  # of that noise
    tests: Sequence[str] | None = None  # bring only these *_test: the others slow the boot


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
    if guest.noisy and guest.kvm:
        raise Error("with --kvm the PMU is the host's, and has its own noise; leave out --noisy")
    if guest.kvm and not os.access("/dev/kvm", os.R_OK | os.W_OK):
        raise Error("/dev/kvm is not available; join the group kvm, or leave "
                    "out --kvm")
    if guest.nested and (guest.kvm or guest.node):
        raise Error("--nested brings its own host and guest, so leave out "
                    f"--{'kvm' if guest.kvm else 'node'}")
    if guest.icount and (guest.kvm or guest.nested):
        raise Error("KVM keeps its own time; leave out --icount")
    if guest.nested and guest.cpu not in KVM_HOSTS:
        raise Error(f"KVM does not run on the emulated {guest.cpu}; "
                    f"give --nested one of: {', '.join(KVM_HOSTS)}")
    if guest.nested and guest.kernel not in kernels.STOCK:
        raise Error(f"the {guest.kernel} kernel has no KVM; "
                    f"give --nested one of: {', '.join(kernels.STOCK)}")


def settings(guest: Guest) -> str:
    variable = "PMCPIN_TEST_NOISY" if guest.noisy else "PMCPIN_TEST_MACHINE"
    return (f"export {variable}={'kvm' if guest.kvm else guest.cpu}\n"
            f"export PMCPIN_TEST_SLOWDOWN={kernels.SLOWDOWN.get(guest.kernel, 1)}\n"
            f"load={'yes' if guest.load else ''}\n"
            f"folder={shlex.quote(os.getcwd())}\n"
            f"set -- {shlex.join(guest.command)}\n")


def qemu_binary(guest: Guest) -> Path:
    return Path(shutil.which(guest.qemu) or guest.qemu) if guest.qemu else emulator.binary()


def qemu_options(guest: Guest, firmware: Path, image: Path, initramfs: str) -> list[str]:
    """All but the character devices, which are named after the ports and the monitor."""
    cpu = CPUS[guest.cpu]
    memory = KVM_HOST_MEMORY if guest.nested and not guest.kvm else MEMORY
    ports = SERIAL_PORTS | (NESTED_PORT if guest.nested else {})
    if guest.kvm:
        # Under KVM, Linux leaves its watchdog off unless it is asked.
        cpu_args, append = ["-accel", "kvm", "-cpu", "host,pmu=on"], "nmi_watchdog=1"
    else:
        cpu_args = [*(ICOUNT_ARGS if guest.icount else TCG_ARGS),
                    *cpu.options(guest.seed if guest.noisy else None)]
        append = f"tsc_early_khz={ICOUNT_TSC_KHZ if guest.icount else tsc.khz()}"
        # An older kernel lets pti=on outrank nopti, wherever they stand.
        if "nopti" not in guest.append.split():
            append += f" {cpu.append}"
    kernel_args = KERNEL_ARGS
    if guest.nested and guest.kvm:
        # Each character is an emulated VM exit, so of the boot we hear only the warnings.
        kernel_args = kernel_args.replace("ignore_loglevel", "loglevel=5")
    if guest.node or guest.nested:
        cpu_args += node.QEMU_ARGS
    if guest.node:
        cpu_args += node.drive(guest.disk)
        append += f" {node.KERNEL_ARGS}"
    return [*cpu_args, "-L", str(firmware), "-machine", "pc", "-nodefaults",
            "-no-user-config", "-nic", "none", "-display", "none",
            "-no-reboot", "-smp", str(guest.smp),
            "-m", memory,
            "-kernel", str(image), "-initrd", initramfs,
            "-append", f"{kernel_args} {append} {guest.append}",
            "-mon", "chardev=monitor,mode=control",
            *(word for name, port in ports.items()
              for word in ("-device", f"isa-serial,chardev={name},{port}"))]


def write_nested(file: IO[bytes], guest: Guest, copies: list[Path]) -> None:
    """Write the initramfs of KVM's host, with the guest's inside it."""
    inner = replace(guest, kvm=True)
    kernel = kernels.get(Guest.kernel)
    options = qemu_options(inner, Path("/guest"), Path("/guest/vmlinuz"), "/guest/initramfs")
    outer = replace(guest, command=["kvm-host", "/guest/qemu", *options], load=False)
    named_host = "" if guest.noisy else f"export PMCPIN_TEST_HOST={guest.cpu}\n"
    with tempfile.NamedTemporaryFile() as initramfs:
        rootfs.write(initramfs, kernel, {"/usr/bin/on-host": host.VM / "on-host"}, copies,
                     named_host + settings(inner), guest.tests)
        rootfs.write_host(file, kernels.get(guest.kernel), {
            "/guest": emulator.firmware(), "/guest/qemu": qemu_binary(guest),
            "/guest/vmlinuz": kernel.image, "/guest/initramfs": Path(initramfs.name),
            "/lib/modules/kvm": kernels.kvm_modules(guest.kernel),
            "/usr/bin/kvm-host": host.VM / "kvm-host"}, settings(outer))


def write_initramfs(file: IO[bytes], guest: Guest) -> Path:
    """Return the kernel's image that goes with it."""
    copies = rootfs.copy_paths(guest.copy)
    if guest.node:
        return node.write(file, guest.kernel if guest.disk else node.KERNEL, copies,
                          settings(guest))

    kernel = kernels.get(guest.kernel)
    if guest.nested:
        write_nested(file, guest, copies)
    else:
        has_kvm = guest.cpu in KVM_HOSTS and guest.kernel in kernels.STOCK
        extras = {"/lib/modules/kvm": kernels.kvm_modules(guest.kernel)} if has_kvm else {}
        rootfs.write(file, kernel, extras, copies, settings(guest), guest.tests)
    return kernel.image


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


def judge(log: str, finished: bool, timeout: float | None, host_log: str = "") -> Outcome:
    """KVM's host may complain too, but its exit status is not the command's."""
    status = kernel_log.exit_status(log)
    log = host_log + log
    complaint = kernel_log.complaint(log)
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
    log, host_log = bytearray(), bytearray()

    with contextlib.ExitStack() as stack:
        initramfs = stack.enter_context(tempfile.TemporaryFile())
        image = write_initramfs(initramfs, guest)
        outer = replace(guest, append="") if guest.nested else guest
        command = [*host.TETHER, str(qemu_binary(guest)), *qemu_options(
            outer, emulator.firmware(), image, f"/dev/fd/{initramfs.fileno()}")]
        far_ends = []

        def connect(name: str) -> socket.socket:
            near, far = socket.socketpair()
            stack.enter_context(near)
            far_ends.append(stack.enter_context(far))
            command.extend(["-chardev", f"socket,id={name},fd={far.fileno()}"])
            return near

        monitor = Monitor(connect("monitor"))
        sinks = {monitor.channel: monitor.receive, connect("err"): err,
                 connect("nest" if guest.nested else "log"): log.extend}
        if guest.nested:
            sinks[connect("log")] = host_log.extend
        if guest.command:
            sinks[connect("out")] = out
        else:
            command += ["-chardev", "stdio,id=out,signal=off"]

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

    return judge(as_text(log), finished, guest.timeout, as_text(host_log))


def as_text(log: bytearray) -> str:
    return log.decode(errors="replace").replace("\r", "")


def stop(qemu: "subprocess.Popen[bytes]") -> None:
    """Ask first, so that QEMU can restore the terminal."""
    qemu.terminate()
    try:
        qemu.wait(5)
    except subprocess.TimeoutExpired:
        qemu.kill()
