# SPDX-License-Identifier: MIT
"""What Linux's arch/x86/events says: constraints, generic cache events and names in sysfs."""

import ast
import operator
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from sources import ANY, Table

GENERIC = 1 << 1  # PMCPIN_EVENT_GENERIC


class Family(NamedTuple):
    """Which of Linux's arrays intel_pmu_init() gives a core."""

    libpfm: str  # libpfm4's name for the PMU
    constraints: str  # NAME of intel_NAME_event_constraints
    cache: str  # NAME of NAME_hw_cache_event_ids
    offcore: str = ""  # NAME of NAME_hw_cache_extra_regs
    sysfs: str = ""  # each NAME of NAME_attrs
    itlb_loads: bool = True  # False where intel_pmu_init() strikes them from the cache events


HSW = "hsw_events hsw_mem_events hsw_tsx_events"
ICL = "icl_events icl_tsx_events"
GLC = "glc_events glc_tsx_events"
ADL = "adl_hybrid_events adl_hybrid_mem adl_hybrid_tsx"
MTL = "adl_hybrid_events mtl_hybrid_mem adl_hybrid_tsx"
LNL = "lnl_hybrid_events mtl_hybrid_mem adl_hybrid_tsx"
ARL = "arl_h_hybrid_events arl_h_hybrid_mem adl_hybrid_tsx"

TABLES_OF = {
    Family("adl_glc", "glc", "adl_glc", "adl_glc", ADL): "alderlake",
    Family("adl_grt", "", "glp", "grt", ADL, False): "alderlake-atom",
    Family("adl_grt", "", "glp", "grt", "tnt_events grt_mem", False): "alderlaken",
    Family("amd64_fam17h_zen1", "", "amd"): "amdzen1",
    Family("amd64_fam17h_zen2", "", "amd"): "amdzen2",
    Family("amd64_fam19h_zen3", "", "amd"): "amdzen3",
    Family("amd64_fam19h_zen4", "", "amd"): "amdzen4",
    Family("amd64_fam1ah_zen5", "", "amd"): "amdzen5",
    Family("", "", "amd"): "amdzen6",
    Family("", "lnc", "adl_glc", "arl_lnc", ARL): "arrowlake",
    Family("", "", "glp", "skt", ARL, False): "arrowlake-atom",
    Family("", "", "glp", "cmt", ARL, False): "arrowlake-lowpower",
    Family("bdw", "bdw", "hsw", "hsw", HSW): "broadwell broadwellde",
    Family("bdw_ep", "bdw", "hsw", "hsw", HSW): "broadwellx",
    Family("clx", "skl", "skl", "skl", HSW): "cascadelakex",
    Family("", "", "glp", "dkt", "skt_events grt_mem", False): "clearwaterforest",
    Family("tmt", "", "glp", "tnt", "tnt_events", False): "elkhartlake snowridgex",
    Family("spr", "glc", "glc", "glc", GLC): "emeraldrapids sapphirerapids",
    Family("glm", "", "glm", "glm", "glm_events"): "goldmont",
    Family("", "", "glp", "glp", "glm_events"): "goldmontplus",
    Family("", "", "glp", "cmt", "cmt_events grt_mem", False): "grandridge sierraforest",
    Family("gnr", "glc", "glc", "glc", GLC): "graniterapids",
    Family("hsw", "hsw", "hsw", "hsw", HSW): "haswell",
    Family("hsw_ep", "hsw", "hsw", "hsw", HSW): "haswellx",
    Family("icl", "icl", "skl", "skl", ICL, False): "icelake rocketlake tigerlake",
    Family("icx", "icl", "skl", "snc", ICL, False): "icelakex",
    Family("", "lnc", "adl_glc", "lnc", LNL): "lunarlake pantherlake",
    Family("", "", "glp", "skt", LNL, False): "lunarlake-atom pantherlake-atom",
    Family("", "glc", "adl_glc", "adl_glc", MTL): "meteorlake",
    Family("", "", "glp", "cmt", MTL, False): "meteorlake-atom",
    Family("", "pnc", "pnc", "cyc", LNL): "novalake",
    Family("", "arw", "glp", "arw", LNL, False): "novalake-atom",
    Family("skl", "skl", "skl", "skl", HSW): "skylake",
    Family("skx", "skl", "skl", "skl", HSW): "skylakex",
}
FAMILIES = {name: family for family, names in TABLES_OF.items() for name in names.split()}

CACHES = {"L1D": "L1-dcache", "L1I": "L1-icache", "LL": "LLC", "DTLB": "dTLB", "ITLB": "iTLB",
          "BPU": "branch", "NODE": "node"}
OPERATIONS = {"READ": ("loads", "load-misses"), "WRITE": ("stores", "store-misses"),
              "PREFETCH": ("prefetches", "prefetch-misses")}
TERMS = {"event": 0, "umask": 8, "cmask": 24}
OPERATORS: dict[type, Callable[..., int]] = {
    ast.BitOr: operator.or_, ast.BitAnd: operator.and_, ast.LShift: operator.lshift,
    ast.Invert: operator.invert, ast.USub: operator.neg,
}


class Event(NamedTuple):
    name: str
    config: int
    aux: int = 0
    movable: bool = False
    traits: int = 0


class Rule(NamedTuple):
    mask: int
    first: int
    last: int
    counters: int


def family_of(table: Table) -> Family:
    if table.name not in FAMILIES:
        raise SystemExit(f"generate.py: {table.name} is new; add it to TABLES_OF")
    return FAMILIES[table.name]


def without_comments(source: str) -> str:
    return re.sub(r"/\*.*?\*/|\\\n", "", source, flags=re.S)


@cache
def c_array(source: str, name: str) -> str:
    match = re.search(rf"^static [^\n(]*[ *]{name}\b.*?^}};", source, re.S | re.M)
    if not match:
        raise SystemExit(f"generate.py: Linux has no array {name}; correct TABLES_OF")
    return match[0]


@cache
def evaluate(source: str, expression: str) -> int:
    """A C expression of numbers, macros and operators on bits, which Python spells alike."""
    def value(node: ast.expr) -> int:
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return node.value
        if isinstance(node, ast.Name) and (macro := re.search(rf"#define {node.id}\s(.*)", source)):
            return evaluate(source, macro[1])
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("BIT", "BIT_ULL"):
            return 1 << value(node.args[0])
        if isinstance(node, ast.UnaryOp) and type(node.op) in OPERATORS:
            return OPERATORS[type(node.op)](value(node.operand))
        if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
            return OPERATORS[type(node.op)](value(node.left), value(node.right))
        raise SystemExit(f"generate.py: cannot work out '{ast.unparse(node)}'; extend evaluate()")

    text = re.sub(r"(?i)\b(\d[\da-fx]*)ull\b", r"\1", f"({expression})")
    return value(ast.parse(text, mode="eval").body)


def rules(table: Table, source: str, every: int) -> list[Rule]:
    name = family_of(table).constraints
    text = c_array(source, f"intel_{name}_event_constraints") if name else ""
    found = []
    for kind, arguments in re.findall(r"INTEL_(\w+)_CONSTRAINT\w*\((.*)\)", text):
        *codes, counters = (int(word, 0) for word in arguments.split(","))
        mask = {"EVENT": 0xff, "EXCLEVT": 0xff, "UEVENT": 0xffff,
                "UBIT_EVENT": codes[0] | 0xff}[kind]
        found.append(Rule(mask, codes[0], codes[-1], counters if ~counters & every else ANY))
    return found


def cache_values(source: str, text: str) -> dict[str, int]:
    """The values that an array's initializer, or assignments to it, give to perf's names."""
    values, which, operation = {}, "", ""
    for word, value in re.findall(r"C\(\s*(\w+)\s*\)\s*\](?:\s*=\s*([^{,;]*))?", text):
        if word in CACHES:
            which = CACHES[word]
        elif word.startswith("OP_"):
            operation = word[3:]
        else:
            values[f"{which}-{OPERATIONS[operation][word == 'RESULT_MISS']}"] = \
                evaluate(source, value)
    return values


def cache_events(table: Table, source: str) -> list[Event]:
    family = family_of(table)
    configs = cache_values(source, c_array(
        source, f"{family.cache}_hw_cache_event_ids" + "_f17h" * table.amd))
    text = c_array(source, f"{family.offcore}_hw_cache_extra_regs") if family.offcore else ""
    if family.constraints == "bdw":  # intel_pmu_init() alters some of Haswell's
        text += "".join(re.findall(r"\thw_cache_extra_regs\[[^;]*BDW_[^;]*;", source))
    values = cache_values(source, text)
    if not family.itlb_loads:
        del configs["iTLB-loads"]
    # Without a value, an offcore event would count nothing.
    return [Event(name, config, values.get(name, 0), bool(values.get(name)), GENERIC)
            for name, config in configs.items()
            if config > 0 and (values.get(name) or not name.startswith(("LLC", "node")))]


def sysfs_events(table: Table, source: str) -> list[Event]:
    """The names in the PMU's events/ that are the plain count of one encoding."""
    defined = {symbol: (name, text.split(";"), types) for name, symbol, text, types in re.findall(
        r'^EVENT_ATTR_STR\w*\(([-.\w]+),\s*(\w+),\s*"(.*?)"(?:,\s*(hybrid\w+))?', source, re.M)}
    attributes = [defined[symbol] for array in family_of(table).sysfs.split() for symbol
                  in re.findall(r"EVENT_PTR\((\w+)\)", c_array(source, f"{array}_attrs"))]
    scaled = {name.removesuffix(".scale") for name, _, _ in attributes if "." in name}
    core = table.name.partition("-")[2]
    events = []
    for name, texts, types in attributes:
        if name.split(".")[0] in scaled or (core and types == "hybrid_big"):
            continue
        text = texts[["atom", "", "lowpower"].index(core) if len(texts) > 1 else 0]
        terms = {key: int(value, 0) for key, value in re.findall(r"(\w+)=(\w+)", text)}
        aux = terms.pop("ldlat", 0)
        # Event 0 is slots or a share of it, and the module refuses in_tx.
        if terms["event"] and "in_tx" not in terms:
            events.append(Event(name, sum(terms[key] << TERMS[key] for key in terms), aux))
    return events
