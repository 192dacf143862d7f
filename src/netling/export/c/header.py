"""The whole header: what it is, its named constants, its tables and its functions."""

import math
import zlib
from collections.abc import Sequence

from netling.core import __version__
from netling.core.cases import as_dtype
from netling.core.model import Interface, Slot
from netling.core.program import Program, trace
from netling.export import describing
from netling.export.c import helpers
from netling.export.c.costs import CHIPS, Sizes, Tally
from netling.export.c.definitions import Definitions
from netling.export.c.functions import FunctionWriter, function
from netling.export.c.names import constants, distinct, prefix_for, quoted, string
from netling.export.integer.arithmetic import GREATEST
from netling.export.integer.scales import Scales
from netling.export.probes import usual_rows
from netling.export.strips import in_strips

USUAL_ROWS = 32
AVR_FLASH = 2**16 - 256  # what its plain reading instruction reaches, less the interrupt vectors

Macro = tuple[str, str, str]  # name, value, comment


def spell(program: Program, interface: Interface, name: str, scales: Scales | None = None) -> tuple[bytes, Tally]:
    """With `scales`, the program is one in integers."""
    prefix = prefix_for(name)
    capitals = prefix.upper()
    header = Definitions(prefix, integer=scales is not None)
    usual = {}
    if not scales:  # a program in integers was cut before it was lowered
        program = in_strips(program)
        usual = trace(program, as_dtype(usual_rows(interface, USUAL_ROWS)))
    predict = FunctionWriter(header, program, usual).text()
    guards = [helpers.FAST_MATH] if {"float isnan", "double isnan"} & header.tally.written.keys() else []
    machinery = [helpers.IN_FLASH, helpers.HELPER] if scales else [helpers.HELPER]
    if scales and header.tally.tables > AVR_FLASH:
        guards.append(helpers.TOO_LARGE_FOR_AVR)
    parts = [
        "#include <stdint.h>" if scales else "#include <math.h>",
        *map(header.text, guards),
        *_constants(interface, capitals, scales),
        *_class_names(interface, prefix),
        *_decision(interface, prefix, scales),
        *map(header.text, machinery),
        *header.types.values(),
        *header.arrays,
        *header.helpers.values(),
        predict,
    ]
    body = "\n\n".join(parts)
    # With the content in the guard, two models of one name fail to compile, where one would silently stand for both.
    guard = f"{capitals}_H_{zlib.crc32(body.encode()):08X}"
    opening = _opening(program, interface, prefix, header.tally, scales)
    return f"{opening}\n#ifndef {guard}\n#define {guard}\n\n{body}\n\n#endif\n".encode("ascii"), header.tally


def _opening(program: Program, interface: Interface, prefix: str, tally: Tally, scales: Scales | None) -> str:
    kind, capitals = "int32_t" if scales else "float", prefix.upper()
    needs = "It needs no floating point." if scales else "Link with -lm."
    lines = [
        f"{prefix}: {describing.title(interface)}. Made by Netling {__version__}.",
        "",
        f"    void {prefix}_predict(const {kind} *inputs, {kind} *outputs);",
        "",
        f"Reads {capitals}_INPUTS numbers and writes {capitals}_OUTPUTS; the two arrays must not overlap.",
        *describing.rules(interface, f"{capitals}_MISSING" if scales else ""),
        f"C99 or C++. It allocates nothing and keeps no state. {needs}",
        *(["Inputs are standardized in double, since float would change the answers."] if program.needs_double else []),
        *(line for chip in CHIPS for line in _costs(chip, tally.sizes(chip))),
        "",
        "These are for gcc -Os with newlib-nano. Each source file that calls it gets its own copy.",
    ]
    return "/* " + "\n".join(f" * {line}".rstrip() for line in lines)[3:] + "\n */"


def _costs(chip: str, sizes: Sizes) -> list[str]:
    return [
        "",
        f"On a {chip}:",
        f"  Flash: about {sizes.flash} bytes ({sizes.tables} of tables, {sizes.code} of code with all that it links)",
        f"  Stack: about {sizes.stack} bytes",
        f"  Instructions: about {sizes.instructions} a row",
    ]


def _defines(heading: str, macros: Sequence[Macro]) -> str:
    name_width = max(len(name) for name, _, _ in macros)
    value_width = max(len(value) for _, value, _ in macros)
    lines = [
        f"#define {name:{name_width}} {value:>{value_width}}" + (f" /* {comment} */" if comment else "")
        for name, value, comment in macros
    ]
    return "\n".join([f"/* {heading} */", *lines])


def _constants(interface: Interface, capitals: str, scales: Scales | None) -> list[str]:
    slots = interface.slots
    words = constants(slot.name for slot in slots)
    counts = [(f"{capitals}_INPUTS", str(interface.inputs), ""), (f"{capitals}_OUTPUTS", str(interface.outputs), "")]
    inputs = [(f"{capitals}_SLOT_{words[at]}", str(at), _about(slot)) for at, slot in enumerate(slots)]
    groups = [("The lengths of the two arrays.", counts), ("Places in inputs, with what was seen in training.", inputs)]
    # Slot a with category b_c, and slot a_b with category c, must not share a name.
    pairs = [f"{words[at]}_{word}" for at, slot in enumerate(slots) for word in constants(slot.categories)]
    names = (f"{capitals}_CATEGORY_{pair}" for pair in distinct(pairs))
    suffix = "" if scales else ".0f"
    for slot in slots:
        values = [(next(names), f"{at}{suffix}", quoted(text)) for at, text in enumerate(slot.categories)]
        groups.append((f"Values of {quoted(slot.name)}.", values))
    kind, about = ("CLASS", f": the classes of {quoted(interface.targets[0])}") if interface.classes else ("OUTPUT", "")
    labels = [str(each) for each in interface.classes or interface.targets]
    outputs = [(f"{capitals}_{kind}_{word}", str(at), quoted(labels[at])) for at, word in enumerate(constants(labels))]
    groups.append((f"Places in outputs{about}.", outputs))
    if scales:
        groups += _scales(interface, capitals, scales)
    return [_defines(heading, macros) for heading, macros in groups if macros]


def _scales(interface: Interface, capitals: str, scales: Scales) -> list[tuple[str, list[Macro]]]:
    """A plain net's inputs and outputs have numbers for names."""
    words = constants(slot.name for slot in interface.slots) or list(map(str, range(interface.inputs)))
    inputs = [
        _scale(f"{capitals}_INPUT", word, power, f"saturates at {low} and {high}")
        for at, (word, power, low, high) in enumerate(zip(words, scales.input_powers, *scales.limits, strict=True))
        if not (interface.slots and interface.slots[at].categories)
    ]
    if interface.classes:
        outputs = [(f"{capitals}_PROBABILITY_SCALE", _wide(10 ** int(scales.output_powers[0])), "")]
    else:
        words = constants(interface.targets) or list(map(str, range(interface.outputs)))
        outputs = [_scale(f"{capitals}_RESULT", *pair) for pair in zip(words, scales.output_powers, strict=True)]
    missing = [(f"{capitals}_MISSING", "INT32_MIN", "")] if interface.slots else []
    return [
        ("An input that has no value.", missing),
        ("An input is round(value * SCALE), or round(value / DIVISOR).", inputs),
        ("So is an output.", outputs),
    ]


def _scale(start: str, word: str, power: int, comment: str = "") -> Macro:
    """Only a scale too large for any integer type is written with an exponent."""
    value = _wide(10 ** abs(int(power))) if abs(power) <= 18 else f"1e{abs(power)}"
    return f"{start}_{'SCALE' if power >= 0 else 'DIVISOR'}_{word}", value, comment


def _wide(number: int) -> str:
    """A plain literal may be an int of 16 bits, in which a user's 136 * SCALE would overflow."""
    return f"INT32_C({number})" if number <= GREATEST else str(number)


def _about(slot: Slot) -> str:
    if slot.kind == "category":
        return f"{quoted(slot.name)}: a category"
    return f"{quoted(slot.name)}: {slot.low:.7g} to {slot.high:.7g} {describing.unit(slot)}".rstrip()


def _decision(interface: Interface, prefix: str, scales: Scales | None) -> list[str]:
    if not interface.threshold:
        return []
    place, level = interface.threshold
    macro = f"{prefix.upper()}_THRESHOLD"
    value = math.ceil(round(level * scales.outputs[place], 6)) if scales else f"{level!r}f"
    body = [f"return outputs[{place}] >= {macro} ? {place} : {1 - place};"]
    definition = function(f"int {prefix}_class(const {'int32_t' if scales else 'float'} *outputs)", body)
    return [f"/* The place of the class to answer, by the model's threshold. */\n#define {macro} {value}\n{definition}"]


def _class_names(interface: Interface, prefix: str) -> list[str]:
    """A function, so that the names take no flash, and raise no warning, where they are not used."""
    if not interface.classes:
        return []
    body = [
        f"static const char *const names[{prefix.upper()}_OUTPUTS] = {{",
        *(f"    {string(str(label))}," for label in interface.classes),
        "};",
        f'return place >= 0 && place < {prefix.upper()}_OUTPUTS ? names[place] : "";',
    ]
    definition = function(f"const char *{prefix}_class_name(int place)", body)
    return [f"/* The label of a place in outputs, in UTF-8. */\n{definition}"]
