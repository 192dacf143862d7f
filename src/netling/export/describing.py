"""An export's inputs and outputs, in words and as JSON."""

from typing import Any

from netling.core.model import Interface, Slot
from netling.core.words import listed
from netling.export.integer.scales import Scales
from netling.export.timestamps import TimeOfDay

MOST_LISTED = 30  # inputs, in a terminal


def title(interface: Interface) -> str:
    shapes = [net.architecture for net in interface.nets]
    size = f"of {sum(shape.parameter_count for shape in shapes):,} parameters"
    if not interface.is_table:
        return f"a {shapes[0]} net {size}"
    task = "classification" if interface.classes else "regression"
    if not shapes:
        return f"{task} by a constant"
    return f"{task} by one {shapes[0]} net {size}" if len(shapes) == 1 else f"{task} by {len(shapes)} nets {size}"


def rules(interface: Interface, missing: str = "") -> list[str]:
    """How to fill a row and read the result, in sentences that hold no user's text.

    `missing` is the name of an integer header's value for a gap.
    """
    scaled = ["Each is round(value * scale), with the scales below. An input beyond its limits saturates."]
    if not interface.is_table:
        if missing:
            return ["Inputs and outputs are those of predict.", *scaled]
        return ["The inputs must be finite. Inputs and outputs are those of predict, in float32."]
    kinds = {slot.kind for slot in interface.slots}
    gap = missing or "NaN"
    sentences = [f"Inputs are raw values, in the units of the training table. A missing value is {gap}."]
    sentences += _marks(interface, gap)
    if "category" in kinds:
        sentences.append(f"A category is its index. One that is not listed counts as missing: give {gap}.")
    if any(isinstance(slot, TimeOfDay) for slot in interface.slots):
        sentences.append("A timestamp has two slots: the whole days since its origin, and the seconds since midnight.")
    elif "date" in kinds:
        sentences.append("A date is the days since the midnight that starts its slot's origin; 06:00 adds 0.25.")
    outputs = "the probability of each class" if interface.classes else "in the units of the training table"
    return [*sentences, f"Outputs are {outputs}.", *(scaled if missing else []), *_threshold(interface)]


def _marks(interface: Interface, gap: str) -> list[str]:
    if not interface.marks:
        return []
    marks = listed(interface.marks, last=" or ")
    return [f"Where a table has {marks} for a missing value, give {gap}: here {marks} would count as a value."]


def _threshold(interface: Interface) -> list[str]:
    if not interface.threshold:
        return []
    place, level = interface.threshold
    return [f"Class {place} is the answer from a probability of {level:g}: take NAME_class in C, or 'class' in ONNX."]


def listing(interface: Interface, missing: str = "", scales: Scales | None = None) -> list[str]:
    """The order of inputs and outputs, cut short for a terminal."""
    if scales and not interface.is_table:
        return _net_listing(scales)
    input_scales = scales.inputs if scales else [1] * interface.inputs
    output_scales = scales.outputs if scales else [1] * interface.outputs
    lines = [f"Inputs, with {missing or 'NaN'} for a missing value:"] if interface.slots else []
    for at, slot in enumerate(interface.slots[:MOST_LISTED]):
        lines.append(f"  {at} {slot.name}{_coding(slot)}{_times(input_scales[at])}")
    if len(interface.slots) > MOST_LISTED:
        lines.append(f"  and {interface.inputs - MOST_LISTED:,} more, listed in the file")
    lines += _marks(interface, missing or "NaN")
    if interface.classes:
        lines.append(f"Outputs: the probabilities of {listed(interface.classes)}{_times(output_scales[0])}")
        lines += _threshold(interface)
    elif interface.targets:
        named = (name + _times(scale) for name, scale in zip(interface.targets, output_scales, strict=True))
        lines.append(f"Outputs: {listed(named)}")
    return lines


def _net_listing(scales: Scales) -> list[str]:
    lines = ["Inputs, which saturate beyond these limits:"]
    for at, (scale, low, high) in enumerate(list(zip(scales.inputs, *scales.limits, strict=True))[:MOST_LISTED]):
        lines.append(f"  {at} from {low / scale:.4g} to {high / scale:.4g}{_times(scale)}")
    if len(scales.inputs) > MOST_LISTED:
        lines.append(f"  and {len(scales.inputs) - MOST_LISTED:,} more, listed in the file")
    return [*lines, f"Outputs are times {listed(scales.outputs)}"]


def _times(scale: float) -> str:
    return "" if scale == 1 else f" (times {scale:,})"


def _coding(slot: Slot) -> str:
    if slot.kind == "category":
        return ": " + listed(f"{at} = {text}" for at, text in enumerate(slot.categories))
    return f": {unit(slot)}" if unit(slot) else ""


def unit(slot: Slot) -> str:
    if isinstance(slot, TimeOfDay):
        return "seconds since midnight"
    whole = "whole " if slot.decimals == 0 else ""
    return f"{whole}days since {slot.origin} 00:00" if slot.kind == "date" else ""


def metadata(interface: Interface) -> dict[str, Any]:
    slots = [{"name": slot.name, "kind": slot.kind} | _details(slot) for slot in interface.slots]
    facts = {"slots": slots, "targets": list(interface.targets), "classes": list(interface.classes)}
    return facts | ({"threshold": interface.threshold._asdict()} if interface.threshold else {})


def _details(slot: Slot) -> dict[str, Any]:
    if slot.kind == "category":
        return {"categories": list(slot.categories)}
    span = {"low": float(slot.low), "high": float(slot.high)}
    if isinstance(slot, TimeOfDay):
        return {"kind": "seconds", "date": slot.date} | span
    return span | ({"origin": slot.origin} if slot.origin else {})
