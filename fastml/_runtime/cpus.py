"""The baselines that portable code is compiled for."""

from typing import NamedTuple

from numba.core.registry import cpu_target


class Cpu(NamedTuple):
    """A target as LLVM names it. `features` reads "+avx2,-avx512f,..."."""

    triple: str
    name: str
    features: str


# Intel since 2013 and AMD since 2015, Atoms aside.
_X86_64_V3 = (
    "+avx,+avx2,+bmi,+bmi2,+cx16,+f16c,+fma,+lzcnt,+movbe,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,+ssse3,+xsave"
)


def this_cpu() -> Cpu:
    """What numba compiles for in this process."""
    return Cpu(*cpu_target.target_context.codegen().magic_tuple())


def baselines(cpu: Cpu) -> list[Cpu]:
    """The common targets whose every instruction `cpu` has, fastest first."""
    candidates = [Cpu(cpu.triple, "x86-64-v3", _X86_64_V3), Cpu(cpu.triple, "generic", "")]
    present = {"", *cpu.features.split(",")}
    return [baseline for baseline in candidates if present.issuperset(baseline.features.split(","))]
