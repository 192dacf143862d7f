"""The whole header: what it is, its named constants, its tables and its functions."""

import zlib
from collections.abc import Sequence

from netling.core import __version__
from netling.core.model import Interface, Slot
from netling.core.program import Program
from netling.export import describing
from netling.export.c.definitions import Definitions, Sizes
from netling.export.c.functions import function, predict_function
from netling.export.c.names import constants, distinct, prefix_for, quoted, string

_FAST_MATH = """\
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__ && !defined({0}_NEVER_MISSING)
#error "-ffast-math hides missing inputs. Add -fno-finite-math-only, or define {0}_NEVER_MISSING."
#endif"""

Macro = tuple[str, str, str]  # name, value, comment


def spell(program: Program, interface: Interface, name: str) -> tuple[bytes, Sizes]:
    prefix = prefix_for(name)
    capitals = prefix.upper()
    header = Definitions(prefix)
    predict, buffer_bytes = predict_function(header, program)
    sizes = header.sizes(buffer_bytes)
    parts = [
        "#include <math.h>",
        *([_FAST_MATH.format(capitals)] if "isnan" in header.library else []),
        *_constants(interface, capitals),
        *_class_names(interface, prefix),
        *_decision(interface, prefix),
        *header.arrays,
        *header.helpers.values(),
        predict,
    ]
    body = "\n\n".join(parts)
    # With the content in the guard, two models of one name fail to compile, where one would silently stand for both.
    guard = f"{capitals}_H_{zlib.crc32(body.encode()):08X}"
    opening = _opening(program, interface, prefix, sizes)
    return f"{opening}\n#ifndef {guard}\n#define {guard}\n\n{body}\n\n#endif\n".encode("ascii"), sizes


def _opening(program: Program, interface: Interface, prefix: str, sizes: Sizes) -> str:
    lines = [
        f"{prefix}: {describing.title(interface)}. Made by Netling {__version__}.",
        "",
        f"    void {prefix}_predict(const float *inputs, float *outputs);",
        "",
        f"Reads {prefix.upper()}_INPUTS floats and writes {prefix.upper()}_OUTPUTS; the two arrays must not overlap.",
        *describing.rules(interface),
        "C99 or C++. It allocates nothing and keeps no state. Link with -lm.",
        *(["Inputs are standardized in double, since float would change the answers."] if program.needs_double else []),
        "",
        f"Flash: about {sizes.flash} bytes ({sizes.tables} of tables, {sizes.code} of code and math functions)",
        f"Stack: about {sizes.stack} bytes",
        "Both are for a Cortex-M4F with gcc -Os. Each source file that calls it gets its own copy.",
    ]
    return "/* " + "\n".join(f" * {line}".rstrip() for line in lines)[3:] + "\n */"


def _defines(heading: str, macros: Sequence[Macro]) -> str:
    name_width = max(len(name) for name, _, _ in macros)
    value_width = max(len(value) for _, value, _ in macros)
    lines = [
        f"#define {name:{name_width}} {value:>{value_width}}" + (f" /* {comment} */" if comment else "")
        for name, value, comment in macros
    ]
    return "\n".join([f"/* {heading} */", *lines])


def _constants(interface: Interface, capitals: str) -> list[str]:
    slots = interface.slots
    words = constants(slot.name for slot in slots)
    counts = [(f"{capitals}_INPUTS", str(interface.inputs), ""), (f"{capitals}_OUTPUTS", str(interface.outputs), "")]
    inputs = [(f"{capitals}_SLOT_{words[at]}", str(at), _about(slot)) for at, slot in enumerate(slots)]
    groups = [("The lengths of the two arrays.", counts), ("Places in inputs, with what was seen in training.", inputs)]
    # Slot a with category b_c, and slot a_b with category c, must not share a name.
    pairs = [f"{words[at]}_{word}" for at, slot in enumerate(slots) for word in constants(slot.categories)]
    names = (f"{capitals}_CATEGORY_{pair}" for pair in distinct(pairs))
    for slot in slots:
        values = [(next(names), f"{at}.0f", quoted(text)) for at, text in enumerate(slot.categories)]
        groups.append((f"Values of {quoted(slot.name)}.", values))
    kind, about = ("CLASS", f": the classes of {quoted(interface.targets[0])}") if interface.classes else ("OUTPUT", "")
    labels = [str(each) for each in interface.classes or interface.targets]
    outputs = [(f"{capitals}_{kind}_{word}", str(at), quoted(labels[at])) for at, word in enumerate(constants(labels))]
    groups.append((f"Places in outputs{about}.", outputs))
    return [_defines(heading, macros) for heading, macros in groups if macros]


def _about(slot: Slot) -> str:
    if slot.kind == "category":
        return f"{quoted(slot.name)}: a category"
    return f"{quoted(slot.name)}: {slot.low:.7g} to {slot.high:.7g} {describing.unit(slot)}".rstrip()


def _decision(interface: Interface, prefix: str) -> list[str]:
    if not interface.threshold:
        return []
    place, level = interface.threshold
    macro = f"{prefix.upper()}_THRESHOLD"
    body = [f"return outputs[{place}] >= {macro} ? {place} : {1 - place};"]
    definition = function(f"int {prefix}_class(const float *outputs)", body)
    return [
        f"/* The place of the class to answer, by the model's threshold. */\n#define {macro} {level!r}f\n{definition}"
    ]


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
