# SPDX-License-Identifier: GPL-2.0
"""What each suite runs. A job is one boot of the test machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .cpus import KVM_HOSTS
from .kernels import NAMES as KERNELS

# Stands for every staged *_test that no job below claims.
ORDINARY = "*"

# It takes longest, so it starts first. It brings its own kernel.
INSTALL_TEST = "install_test"

# Those of the runner's own tests, in selftests/vm/tests, that "quick" leaves out, with the
# kernels to build for them beforehand.
SLOW_RUNNER_TESTS = {"boot_test": ("6.12", "5.10"), "failure_test": KERNELS,
                     "kernels_test": KERNELS, "terminal_test": KERNELS, "archive_test": ("6.12",),
                     "backport_test": ("6.12",), "kselftest_test": (), INSTALL_TEST: ()}


@dataclass(frozen=True)
class Job:
    kernel: str
    cpu: str
    programs: tuple[str, ...]  # in this order
    load: bool = True
    smp: int = 2
    timeout: int = 900  # seconds for the whole boot; only a hang may reach it, on a busy host too
    env: Mapping[str, str] = field(default_factory=dict)
    copy: tuple[str, ...] = ()
    append: str = ""
    taskset: str = ""  # a mask that confines the programs
    nested: bool = False  # the kernel and the CPU are those of KVM's host
    icount: bool = False  # the guest's clocks follow its instructions
    noisy: bool = False  # the PMU is inexact, and the programs judge it as they would silicon
    claims: bool = True  # the programs named here are not ORDINARY


# The tests of what only some CPUs have. Each runs where it is named here.
FEATURES = {
    "skylake": ("aux", "smm"),
    "zen2": ("amd_pair", "check_zen"),
    "zen4": ("amd_pair", "check_zen", "vcpu"),
    "narrow": ("narrow_counter", "aux", "smm", "recorder32", "microbench32", "recorder_narrow",
               "recorder_narrow32"),
    "haswell": ("placement", "smt_erratum", "aux", "smm"),
    "haswell-smt": ("placement", "smt_erratum"),
    "skylake-tfa": ("tsx", "smm"),
    "sapphirerapids": ("topdown", "topdown_error", "measure_topdown", "aux", "smm", "record"),
    "alderlake": ("hybrid", "stat_hybrid", "measure_hybrid", "topdown", "topdown_error", "aux",
                  "smm", "backend_machine"),
    "perfmon6": ("v6_filter", "v6_config", "smm"),
    "lunarlake": ("hybrid", "stat_hybrid", "v6_filter", "topdown", "topdown_error", "aux", "smm"),
}
WHOLE_CPU = ("whole_cpu", "whole_cpu_disturbed", "stat_cpus", "stat_topdown")

# Sharing the PMU by CPU. They load the module anew for each test.
SHARING = ("held", "held_lifetime", "coexist")

# These need a branch stack. lbr_info_test is ordinary, and knows which CPUs have none.
LBR = ("lbr", "lbr_cost", "lbr_gap", "lbr_kernel", "lbr_lifetime", "lbr_held")
BRANCH_REPORTS = ("recorder_branches", "recorder_branches32", "orderbook_branches")
LBR_CPUS = ("haswell", "haswell-smt", "skylake", "skylake-tfa", "narrow", "zen4",
            "sapphirerapids", "alderlake", "lunarlake")

# These need PEBS, and no KPTI. pebs_refusal_test is ordinary, and knows what each CPU lacks.
PEBS = ("pebs", "pebs_period", "pebs_ring", "pebs_lifetime", "pebs_held")
PEBS_CPUS = ("haswell", "broadwell", "skylake", "sapphirerapids", "alderlake", "lunarlake")

# Those ordinary tests that depend most on the PMU or the kernel.
CORE = ("count", "switch", "control", "grant", "lease", "refusal", "cr4", "unused_counters", "perf",
        "lifetime", "stat", "node", "geometry", "lbr_info", "pebs_refusal", "record_refusal",
        "io_uring", "watchdog", "lazy_leave", "backend", "stat_perf", "backend_perf")

# Their even CPUs are P-cores.
HYBRIDS = ("alderlake", "lunarlake")


def tests(*topics: str) -> tuple[str, ...]:
    return tuple(f"{topic}_test" for topic in topics)


def confined(job: Job, atom: bool = False) -> Job:
    """Keep a hybrid's job on one type of core, even when hotplug breaks a thread's affinity."""
    if job.cpu not in HYBRIDS:
        return job
    if atom:
        # With the boot CPU isolated, Linux 7.3's scheduler crashes in a suspend.
        return replace(job, smp=4, taskset="0xa")
    return replace(job, smp=4, taskset="0x5", append="isolcpus=1,3")


def ordinary(kernel: str, cpu: str, *more: str) -> Job:
    # Lockdown cannot be lowered again.
    return confined(Job(kernel, cpu, (ORDINARY, *tests(*more, "anywhere", "lockdown")),
                        timeout=1800))


def some(kernel: str, cpu: str, *topics: str, atom: bool = False) -> Job:
    return confined(Job(kernel, cpu, tests(*topics), claims=False), atom)


def core(kernel: str, cpu: str, *more: str, atom: bool = False) -> Job:
    return some(kernel, cpu, *CORE, *more, atom=atom)


def features(kernel: str, cpu: str) -> Job:
    return confined(Job(kernel, cpu, tests(*FEATURES[cpu], *WHOLE_CPU)))


def branches(kernel: str, cpu: str) -> Job:
    return confined(Job(kernel, cpu, tests(*LBR, "lbr32")))


def sampling(kernel: str, cpu: str) -> Job:
    job = confined(Job(kernel, cpu, tests(*PEBS, "pebs32")))
    return replace(job, append=f"{job.append} nopti".strip())


def sharing(kernel: str, cpu: str) -> Job:
    return confined(Job(kernel, cpu, tests(*SHARING)))


def noisy(job: Job) -> Job:
    return replace(job, noisy=True, claims=False)


def broadwell(kernel: str) -> Job:
    """It also has the offline CPUs for record_limits_test."""
    return Job(kernel, "broadwell", tests("model_hazard", "model_pebs", "broadwell_erratum",
                                          "pebs_period", "record_limits"),
               smp=40, append="nopti maxcpus=2")


def shared_command(kernel: str, cpu: str) -> Job:
    return Job(kernel, cpu, tests("stat_shared"), smp=4, append="isolcpus=2-3")


def nested(kernel: str, cpu: str) -> Job:
    return Job(kernel, cpu, tests("backing", "kvm_host"), nested=True)


def long_form(kernel: str, program: str, variable: str, value: int, smp: int = 2) -> Job:
    return Job(kernel, "skylake", (program,), smp=smp, env={variable: str(value)}, claims=False)


def shared(job: Job) -> Job:
    """The fuzzer and the soak leave CPU 0 to perf."""
    return replace(job, smp=4, env={**job.env, "PMCPIN_TEST_SHARED": "1"})


def with_valgrind(job: Job) -> Job:
    return replace(job, programs=(*job.programs, "valgrind_test"), copy=("/usr/bin/valgrind",))


def special(kernel: str) -> list[Job]:
    return [
        with_valgrind(Job(kernel, "skylake", ())),
        Job(kernel, "nopmu", tests("nopmu", "check_unusable", "backend_machine", "anywhere"),
            load=False),
        Job(kernel, "deadpmu", tests("deadpmu", "check_unusable", "backend_machine"), load=False),
        Job(kernel, "hollowpmu", ("deadpmu_test", "check_unusable_test"), load=False),
    ]


def model(cpu: str, kernel: str = "6.12", e_core: bool = False) -> Job:
    programs = ("model_test", "model_strict_test", "model_event_test", "model_hazard_test",
                "model_lbr_test", "model_pebs_test")
    return Job(kernel, cpu, programs if e_core else (*programs, "model_smp_test"),
               load=False, smp=2 if e_core else 4, append="nmi_watchdog=0 iomem=relaxed",
               env={"PMCPIN_TEST_E_CORE": "1"} if e_core else {})


def other_models(kernel: str) -> list[Job]:
    cpus = ("haswell", "haswell-smt", "skylake-tfa", "sapphirerapids", "perfmon6", *HYBRIDS)
    return [*(model(cpu, kernel) for cpu in cpus),
            *(model(cpu, kernel, e_core=True) for cpu in HYBRIDS)]


# The verdicts of these depend on how much the guest does between two of its timers.
COST = Job("6.12", "skylake", ("cost_test",), icount=True)
ISOLATED = Job("6.12", "lunarlake", tests("harvest", "held_isolated"), timeout=1800, icount=True,
               append="isolcpus=1 nohz_full=1")
# It sleeps for 25 minutes, which icount skips.
LONG_GAP = Job("6.12", "zen2", ("wrap_gap_test",), env={"PMCPIN_TEST_SLOW": "1"}, icount=True)

CROWDED = Job("6.12", "crowded", ("backing_test", "backend_machine_test"))
GUEST_SAMPLING = replace(some("6.12", "crowded", "pebs_refusal", "record_refusal"), append="nopti")
MAIN_CPUS = ("skylake", "zen2", "zen4")

OTHER_CPUS = tuple(cpu for cpu in FEATURES if cpu not in MAIN_CPUS)
RECENT_CPUS = ("sapphirerapids", "alderlake", "perfmon6")

SUITES = {
    # The longest come first. It runs every program, in under 10 minutes on two cores.
    "quick": [
        ordinary("6.12", "skylake", *LBR, "lbr32", *BRANCH_REPORTS, "stat_topdown"),
        ISOLATED,
        core("latest", "skylake"),
        core("6.12", "zen4", "amd_pair", "lbr", "check_zen", "vcpu", "held", "stat_topdown"),
        nested("6.12", "zen2"),
        replace(COST, programs=tests("cost", "stat_cpus", "whole_cpu_disturbed")),
        *(replace(COST, cpu=cpu) for cpu in ("zen2", "zen4")),
        # Only the debug kernel can inject faults, so here fault_injection_test skips.
        core("6.12", "zen2", "fault_injection", "stat_topdown"),
        some("6.12", "sapphirerapids", "topdown", "topdown_error", "aux", "smm", "whole_cpu",
             "lbr_info", "lbr", "pebs_refusal", *PEBS, "pebs32", "record", "model_pebs",
             "measure_topdown", "stat_topdown"),
        broadwell("6.12"),
        replace(some("6.12", "broadwell", "pebs_refusal"), append="nopti"),
        some("6.12", "skylake-tfa", "model_hazard", "tsx", "backend_machine", "cost",
             "stat_topdown"),
        some("6.12", "narrow", "narrow_counter", "recorder_narrow", "recorder_narrow32", "recorder",
             "recorder32", "microbench", "microbench32"),
        model("skylake"),
        model("zen4"),
        noisy(some("6.12", "sapphirerapids", "model_noise", "node", "silicon", "aux", "whole_cpu",
                   "topdown", "topdown_error", "pebs", "pebs_period", "record")),
        some("6.12", "alderlake", "geometry", "hybrid", "stat_hybrid", "measure_hybrid",
             "backend_machine", "stat_topdown"),
        shared_command("6.12", "alderlake"),
        with_valgrind(some("6.12", "haswell-smt", "placement", "smt_erratum", "stat_topdown")),
        LONG_GAP,
        shared(some("6.12", "sapphirerapids", "fuzz", "soak")),
        some("6.12", "perfmon6", "geometry", "backend_machine", "v6_filter", "v6_config",
             "pebs_refusal", "watchdog", "held_lifetime", "coexist"),
        CROWDED,
        GUEST_SAMPLING,
        *(job for job in special("6.12") if job.cpu in ("nopmu", "deadpmu")),
    ],
    "all": [
        *(ordinary(kernel, cpu) for kernel in KERNELS for cpu in MAIN_CPUS),
        *(ordinary("6.12", cpu) for cpu in (*RECENT_CPUS, "narrow")),
        *(core("6.12", cpu) for cpu in OTHER_CPUS if cpu not in (*RECENT_CPUS, "narrow")),
        *(core("latest", cpu) for cpu in OTHER_CPUS),
        *(features(kernel, cpu) for kernel in ("6.12", "latest") for cpu in FEATURES),
        *(core(kernel, cpu, "aux", "whole_cpu", atom=True)
          for kernel in ("6.12", "latest") for cpu in HYBRIDS),
        *(features(kernel, "skylake") for kernel in ("5.10", "6.1", "6.12-rt")),
        *(some("debug", cpu, *FEATURES[cpu], *WHOLE_CPU, "fuzz") for cpu in RECENT_CPUS),
        *(sharing(kernel, cpu) for kernel in KERNELS for cpu in MAIN_CPUS),
        *(sharing(kernel, cpu) for kernel in KERNELS for cpu in RECENT_CPUS
          if kernel not in ("5.10", "6.1")),
        *(sharing("6.1", cpu) for cpu in ("sapphirerapids", "alderlake")),
        *(some(kernel, "alderlake", *SHARING, atom=True) for kernel in ("6.12", "latest")),
        replace(long_form("debug", "held_lifetime_test", "PMCPIN_TEST_CYCLES", 200), timeout=1800),
        *(branches(kernel, cpu) for kernel in ("6.12", "latest") for cpu in LBR_CPUS),
        *(branches(kernel, cpu) for kernel in ("5.10", "6.1", "6.12-rt")
          for cpu in ("skylake", "zen4")),
        *(branches("debug", cpu) for cpu in ("haswell", "skylake", "sapphirerapids", "zen4")),
        *(Job("6.12", cpu, tests(*BRANCH_REPORTS))
          for cpu in ("haswell", "skylake", "sapphirerapids", "zen4")),
        *(sampling(kernel, cpu) for kernel in ("6.12", "latest") for cpu in PEBS_CPUS),
        *(sampling(kernel, "skylake") for kernel in ("5.10", "6.1", "6.12-rt")),
        sampling("debug", "sapphirerapids"),
        *(some("6.12", cpu, "pebs_period", atom=True) for cpu in HYBRIDS),
        *map(broadwell, ("6.12", "latest")),
        shared_command("latest", "sapphirerapids"),
        *(replace(some("6.12", cpu, "pebs_refusal", "fuzz", "soak"), append="nopti")
          for cpu in ("haswell", "skylake")),
        some("debug", "sapphirerapids", "soak"),
        Job("debug", "sapphirerapids", ("fault_injection_test",)),
        *(replace(COST, cpu=cpu) for cpu in (*MAIN_CPUS, "skylake-tfa", "sapphirerapids")),
        *(job for kernel in KERNELS for job in special(kernel)),
        *(nested(kernel, cpu) for kernel in ("5.10", "6.12", "latest") for cpu in KVM_HOSTS),
        # With PREEMPT_RT, KVM needs a constant TSC, which QEMU does not emulate.
        *(some(kernel, "zen4", "vcpu") for kernel in ("5.10", "6.1")),
        CROWDED,
        GUEST_SAMPLING,
        replace(CROWDED, kernel="debug"),
        Job("6.12", "deadfixed", ("deadpmu_test",), load=False),
        *map(model, (*MAIN_CPUS, "narrow", "nopmu", "deadpmu")),
        *(model(cpu, "latest") for cpu in (*MAIN_CPUS, "narrow")),
        *(Job("6.12", cpu, ("model_pebs_test",), load=False, append="nopti")
          for cpu in ("haswell", "skylake")),
        *(Job("6.12", cpu, tests("model_noise"), noisy=True) for cpu in MAIN_CPUS),
        *(noisy(ordinary("6.12", cpu, *LBR, "held")) for cpu in ("skylake", "zen4")),
        *(noisy(core("6.12", cpu, "silicon", "legal_counters")) for cpu in RECENT_CPUS),
        *(noisy(features("6.12", cpu)) for cpu in (*MAIN_CPUS, *RECENT_CPUS)),
        *(noisy(sampling("6.12", cpu)) for cpu in ("skylake", "sapphirerapids", "alderlake")),
        *other_models("6.12"),
        *other_models("latest"),
        *(long_form(kernel, "unload_test", "PMCPIN_TEST_CYCLES", 200) for kernel in KERNELS),
        *(replace(ISOLATED, kernel=kernel) for kernel in ("6.12", "6.12-rt", "latest")),
        *(replace(ISOLATED, cpu=cpu, programs=tests("held_isolated"))
          for cpu in (*MAIN_CPUS, *RECENT_CPUS)),
        *(replace(ISOLATED, kernel=kernel, cpu="skylake", programs=tests("held_isolated"))
          for kernel in ("5.10", "6.1")),
        # These kernels interrupt a CPU that is not isolated to balance the load.
        *(replace(some(kernel, "skylake", "trace_command"), append="isolcpus=1", taskset="0x3")
          for kernel in ("6.12-rt", "latest")),
        LONG_GAP,
        long_form("6.12", "limits_test", "PMCPIN_TEST_INHERITORS", 65536),
        Job("debug", "skylake", ("fault_injection_test",)),
        replace(long_form("debug", "fuzz_test", "PMCPIN_FUZZ_CALLS", 1_000_000), timeout=1800),
        long_form("debug", "soak_test", "PMCPIN_SOAK_SECONDS", 600, smp=4),
        *(shared(some(kernel, "skylake", "fuzz", "soak")) for kernel in KERNELS),
        *(shared(some("debug", cpu, "fuzz", "soak")) for cpu in ("zen4", "sapphirerapids")),
    ],
}
