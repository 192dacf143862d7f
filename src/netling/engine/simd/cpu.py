"""What the engine needs to know about the processor it compiles for."""

from numba.core.registry import cpu_target

# The triple, name and features that Numba compiles for. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES change them.
TARGET: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()
IS_X86 = TARGET[0].startswith("x86_64")
_FEATURES = TARGET[2].split(",")

LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4  # float32 values in a register
REGISTERS = 16 if IS_X86 and LANES < 16 else 32
