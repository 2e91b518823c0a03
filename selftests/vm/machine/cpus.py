# SPDX-License-Identifier: GPL-2.0
"""The CPUs of the test machine. Their PMUs are described in qemu/models.c."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cpu:
    """One value of --cpu: what QEMU and the guest kernel are told."""

    summary: str
    qemu_args: tuple[str, ...]
    append: str

    def options(self, seed: int | None) -> list[str]:
        """QEMU's. A seed after the name of the PMU's model makes that noisy.

        CPUID then does not name the emulator, on which pmcpin check would allow no error.
        """
        return [f"{word}:{seed},tcg-cpuid=off" if seed and "pmu-model=" in word else word
                for word in self.qemu_args]


def _qemu_cpu(base: str, pmu_model: str) -> tuple[str, ...]:
    # check=off drops the warning for each feature of `base` that TCG lacks.
    # TCG's MWAIT spins, which would keep idle CPUs busy on the host.
    return ("-cpu", f"{base},check=off,monitor=off,pmu-model={pmu_model}")


def _skylake(summary: str, pmu_model: str) -> Cpu:
    return Cpu(summary, _qemu_cpu("Skylake-Client", pmu_model), "pti=on")


def _haswell(summary: str, *topology: str) -> Cpu:
    return Cpu(summary, (*_qemu_cpu("Haswell", "haswell"), *topology), "pti=on")


def _recent(summary: str, pmu_model: str, model: int, level: int) -> Cpu:
    """A later Intel CPU. TCG has little of what these add to Skylake's instructions."""
    return Cpu(summary, _qemu_cpu(f"Skylake-Client,model={model},level={level}", pmu_model),
               "pti=off")


# Those on which KVM runs. TCG has AMD's virtualization, and not Intel's.
KVM_HOSTS = ("zen4", "zen2")

CPUS: dict[str, Cpu] = {
    "skylake": _skylake(
        "Intel perfmon v4: 4 general and 3 fixed counters, KPTI on", "skylake"
    ),
    "zen2": Cpu(
        "AMD: 6 counters, no global control", _qemu_cpu("EPYC-Rome", "zen2"), ""
    ),
    "zen4": Cpu(
        "AMD PerfMonV2: 6 counters", _qemu_cpu("EPYC-Genoa,la57=off", "zen4"), ""
    ),
    "haswell": _haswell("Intel perfmon v3, with placement constraints"),
    "haswell-smt": _haswell("haswell with two threads per core, which corrupt each other",
                            "-smp", "threads=2"),
    "broadwell": Cpu("Intel perfmon v3 with SMT off: PMC4 to 7 miss user-only events",
                     _qemu_cpu("Broadwell", "broadwell"), "pti=on"),
    "skylake-tfa": _skylake("skylake whose PMC3 needs TSX_FORCE_ABORT", "skylake-tfa"),
    "sapphirerapids": _recent("Intel perfmon v5: 8 general and 4 fixed counters, topdown",
                              "sapphirerapids", 0x8F, 0x20),
    "alderlake": _recent("hybrid v5: even CPUs are P-cores, odd ones E-cores",
                         "alderlake", 0x97, 0x20),
    "lunarlake": _recent("hybrid v6: even CPUs are P-cores, odd ones E-cores",
                         "lunarlake", 0xBD, 0x23),
    "perfmon6": _recent("an unknown model with perfmon v6, and holes among its counters",
                        "perfmon6", 0xFA, 0x23),
    "nopmu": _skylake("a hypervisor that offers no PMU", "none"),
    "narrow": _skylake("skylake without full-width counter writes", "narrow"),
    "deadpmu": _skylake("skylake whose counters never count", "dead"),
    "deadfixed": _skylake("skylake whose fixed counters never count", "dead-fixed"),
    "crowded": _skylake("skylake under a hypervisor whose watchdog has a counter", "crowded"),
    "hollowpmu": Cpu(
        "AMD under KVM with no PMU: registers read zero, rdpmc faults",
        _qemu_cpu("EPYC-Rome", "hollow"), ""
    ),
}
