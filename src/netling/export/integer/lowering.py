"""The pass from a program in floating point to one in integers."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, cast

import numpy as np

from netling.core.architecture import RANGES, Array64
from netling.core.model import Interface
from netling.core.program import COMPARISONS, LOGIC, Node, Program, leading_to
from netling.export.integer import arithmetic, fixed
from netling.export.integer.arithmetic import GREATEST, LAYER_LIMIT, MISSING, Whole, constant, truth
from netling.export.integer.fixed import ROOM, Fineness, Fixed, power_of_two, shared
from netling.export.integer.flattening import Flat
from netling.export.integer.fusing import PERIODIC, Answer, Chain, Curve, chain_to, fit_curve, variables
from netling.export.integer.scales import Scales, log_shifts
from netling.export.weights import closest_table

GUARD_BITS = 4  # below an output's last digit, until it is rounded
WIDE = 64  # a layer whose products may pass this size keeps 24 bits of them
EXACT_RAMPS = 1e-4  # the precision from which on steep ramps take the code to begin and end exactly
_MIRRORED = {"less": "greater", "greater": "less", "less_equal": "greater_equal", "greater_equal": "less_equal"}


def lower(flat: Flat, interface: Interface, scales: Scales, fineness: Fineness) -> Program:
    return Program(leading_to(_Lowering(flat, interface, scales, fineness).result().node), {})


class _Lowering:
    def __init__(self, flat: Flat, interface: Interface, scales: Scales, fineness: Fineness) -> None:
        self._flat = flat
        self._interface = interface
        self._scales = scales
        self._fineness = fineness
        self._given = Node("input", (), interface.inputs, np.int32, name="inputs")
        self._made: dict[Node, Any] = {}  # a `Fixed` or, for a truth value, a `Node`
        self._layer_inputs: dict[Node, Fixed] = {}
        self._curves: dict[Hashable, Curve] = {}
        self._amounts: dict[Node, Whole] = {}
        self._chains: dict[Node, Chain] = {}
        self._rectified: set[Node] = set()  # whose chains leave out max(root, 0)
        self._needed = {flat.nodes[-1]}
        self._read_by_layers: set[Node] = set()
        for node in reversed(flat.nodes):
            if node.operation == "layer" or (node.operation == "concatenate" and node in self._read_by_layers):
                self._read_by_layers.update(node.operands)
            if node in self._needed:
                if chain := chain_to(node):
                    self._chains[node] = self._without_tail(node, chain)
                self._needed.update([chain.root] if chain else node.operands)
        # All that compute one function share its curve, which must then suit the values of them all.
        self._seen: dict[Hashable, list[Array64]] = defaultdict(list)
        for node, chain in self._chains.items():
            for column in range(node.width):
                self._seen[chain.shape(column)].append(flat.values[chain.root][:, column % chain.root.width])

    def _without_tail(self, node: Node, chain: Chain) -> Chain:
        """Far out, a curve keeps 16 bits. So where outliers reach a function such as silu, it only holds the bend."""
        if self._fineness.has_outliers and self._flat.sizes(chain.root).max() > WIDE:
            rest = chain.less_relu()
            if all(rest.is_flat_beyond(column, ROOM * fixed.USUAL_STEP) for column in range(node.width)):
                self._rectified.add(node)
                return rest
        return chain

    def result(self) -> Whole:
        for node in self._flat.nodes:
            if node in self._needed:
                made = self._made[node] = self._lower(node)
                _label(made.whole.node if isinstance(made, Fixed) else made, node)
        last = self._flat.nodes[-1]
        if (shifts := log_shifts(self._interface)).any():
            units = 10.0**-self._scales.output_powers
            return self._amount(last, list(map(Answer, units.tolist(), shifts.tolist(), strict=True)))
        return self._outputs(last)

    def _lower(self, node: Node) -> Fixed | Node:
        if node in self._rectified:
            root = self._chains[node].root
            relu = fixed.limited(self._made[root], np.zeros(1), "maximum")
            return fixed.added(relu, self._curve(self._chains[node]), self._step(root))
        if node in self._chains:
            return self._curve(self._chains[node])
        operands = [self._made[operand] for operand in node.operands]
        match node.operation:
            case "input":
                return self._inputs()
            case "constant" if node.dtype is np.bool_:
                return truth("cast", constant(node.array))
            case "constant":
                return Fixed.constant(np.nan_to_num(node.array).clip(-1e100, 1e100))
            case "layer":
                return self._layer(node)
            case "columns" if node.dtype is np.bool_:
                return truth("cast", Fixed.flag(operands[0]).columns(node.array).whole)
            case "columns":
                return self._gathered(node.operands[0]).columns(node.array)
            case "concatenate":
                if node in self._read_by_layers:
                    operands = [self._evenly(part, node) for part in node.operands]
                return fixed.side_by_side(operands)
            case "sum" | "largest":
                return self._reduced(node, operands[0])
            case "take":
                return _looked_up(node, operands[0])
            case "where":
                return self._choice(node, *operands)
            case "cast" if node.dtype is np.bool_:
                return truth("logical_not", fixed.compared(operands[0], np.zeros(1), "equal"))
            case "cast":
                return Fixed.flag(operands[0])
            case "isnan" if node.operands[0].operation == "input":
                return truth("equal", self._given, constant(MISSING))
            case "isnan":  # past the inputs, only a curve can tell
                return truth("cast", constant(np.zeros(node.width)))
            case operation if operation in LOGIC:
                return truth(operation, *operands)
            case operation if operation in COMPARISONS:
                return self._comparison(node, *operands)
        return self._arithmetic(node, *operands)

    def _step(self, *nodes: Node) -> Array64:
        """One for each column, which holds all these nodes: all that they can be, or else all that is likely."""
        sizes = np.max(np.broadcast_arrays(*map(self._flat.sizes, nodes)), axis=0)
        reach = np.max(np.broadcast_arrays(*(self._made[node].reach for node in nodes)), axis=0)
        return shared(self._fineness.step_for(sizes, reach))

    def _arithmetic(self, node: Node, a: Fixed, b: Fixed | None = None) -> Fixed:
        operation = node.operation
        if b is None:
            if operation == "absolute":
                a = fixed.from_zero(a)
                return Fixed.of(a.whole.at_least(a.whole * -1).at_least(0), a.step)
            return a.times(-1) if operation == "negative" else fixed.floored(a)
        if len(variables(node)) == 2:
            if operation == "multiply":
                return fixed.multiplied(a, b)
            if operation in ("add", "subtract"):
                return fixed.added(a, b, self._step(*node.operands), 1 if operation == "add" else -1)
            a, b = fixed.alike(a, b, self._step(*node.operands))
            whole = a.whole.at_most(b.whole) if operation == "minimum" else a.whole.at_least(b.whole)
            return Fixed.of(whole, a.step, a.zero)
        constant_first = node.operands[0].operation == "constant"
        value, numbers = (b, a.zero) if constant_first else (a, b.zero)
        match operation:
            case "add":
                return value.plus(numbers)
            case "subtract":
                return value.times(-1).plus(numbers) if constant_first else value.plus(-numbers)
            case "multiply":
                return value.times(numbers)
            case "divide":
                return value.times(1 / np.where(numbers == 0, 1e-100, numbers))
        (inner,) = variables(node)
        if (operation, inner.operation) == ("minimum", "maximum") and inner not in self._chains:
            value = self._ramp(inner, numbers)
        return fixed.limited(value.plus(0 * numbers), numbers, operation)

    def _ramp(self, floored: Node, high: Array64) -> Fixed:
        """The maximum with a constant, on its way to the minimum with `high`. A steep one may need finer steps."""
        source, low = floored.operands
        if low.operation != "constant" or self._fineness.precision > EXACT_RAMPS:
            return cast(Fixed, self._made[floored])
        value = fixed.within_ramp(self._made[source], low.array, high, self._fineness.precision)
        return fixed.limited(value.plus(0 * low.array), low.array, "maximum")

    def _comparison(self, node: Node, a: Fixed, b: Fixed) -> Node:
        if node.operands[1].operation == "constant":
            return fixed.compared(a, b.zero, node.operation)
        if node.operands[0].operation == "constant":
            return fixed.compared(b, a.zero, _MIRRORED.get(node.operation, node.operation))
        a, b = fixed.alike(a, b, self._step(*node.operands))
        return truth(node.operation, a.whole, b.whole)

    def _gathered(self, node: Node) -> Fixed:
        """Small values get one step before they are picked from, so that the picks need not each be converted."""
        value: Fixed = self._made[node]
        if (np.ptp(value.step) or np.ptp(value.zero)) and value.reach.max() <= 2 and value.reach.min() >= 1 / 8:
            self._made[node] = value = value.converted(fixed.USUAL_STEP)
            value.whole.node.name = value.whole.node.name or "picked"
        return value

    def _choice(self, node: Node, condition: Node, yes: Fixed, no: Fixed) -> Fixed:
        if node.operands[0].operation == "constant":  # each column keeps the step of its own branch
            return fixed.by_column(node.operands[0].array, condition, yes, no)
        if yes.is_constant and no.is_constant:
            return Fixed.flag(condition).times(yes.zero - no.zero).plus(no.zero)
        if yes.is_constant:
            held, other = no.holding(yes.zero)
            return Fixed.of(arithmetic.where(condition, other, held.whole), held.step, held.zero)
        if no.is_constant:
            held, other = yes.holding(no.zero)
            return Fixed.of(arithmetic.where(condition, held.whole, other), held.step, held.zero)
        yes, no = fixed.alike(yes, no, self._step(*node.operands[1:]))
        return Fixed.of(arithmetic.where(condition, yes.whole, no.whole), yes.step, yes.zero)

    def _inputs(self) -> Fixed:
        scales = self._scales
        raw = Whole(self._given, np.full(self._given.width, MISSING), np.full(self._given.width, GREATEST))
        centers, shifts = constant(scales.centers, "centers"), constant(scales.shifts, "shifts")
        radius = constant(ROOM) >> shifts if np.ptp(scales.shifts) else constant(ROOM >> scales.shifts)
        whole = (raw.at_least(centers - radius).at_most(centers + radius) - centers).doubled(scales.shifts)
        units = 10.0**-scales.input_powers
        return Fixed.of(whole, np.ldexp(units, -scales.shifts), scales.centers * units)

    def _outputs(self, node: Node) -> Whole:
        value: Fixed = self._made[node]
        units = 10.0**-self._scales.output_powers
        answers = np.nan_to_num(self._flat.values[node])
        # Counted from their middle, answers far from 0 keep all their digits.
        middles = np.rint(np.median(answers, axis=0) / units).clip(-GREATEST // 2, GREATEST // 2)
        middles = np.where(np.abs(middles) < 2**20, 0, middles)
        fine = value.converted(units / 2**GUARD_BITS, (middles - 0.5) * units)
        whole = (fine.whole >> GUARD_BITS) + middles
        if limits := self._interface.limits:
            whole = whole.at_least(np.rint(limits[0] / units)).at_most(np.rint(limits[1] / units))
        note = value.whole.node.note  # which moves to the last statement
        value.whole.node.note = ""
        whole.node.note = note
        return whole

    def _amount(self, node: Node, answers: Sequence[Answer]) -> Whole:
        """Outputs that come from logarithms need all 31 bits, so their last curves give them in their own steps."""
        if node in self._amounts:
            return self._amounts[node]
        if node in self._chains:
            whole = self._curve(self._chains[node], answers).whole
        elif node.operation == "concatenate":
            ends = np.cumsum([part.width for part in node.operands])
            parts = [(part, answers[end - part.width : end]) for part, end in zip(node.operands, ends, strict=True)]
            whole = fixed.side_by_side([Fixed.of(self._amount(*part), 1.0) for part in parts]).whole
        elif node.operation in ("minimum", "maximum") and len(variables(node)) == 2:
            a, b = (self._amount(operand, answers) for operand in node.operands)
            whole = a.at_most(b) if node.operation == "minimum" else a.at_least(b)
        else:
            whole = self._made[node].converted(np.array([answer.step for answer in answers])).whole
        _label(whole.node, node)
        self._amounts[node] = whole
        return whole

    def _evenly(self, node: Node, among: Node) -> Fixed:
        """In the step that suits all columns of `among`. A plain net's inputs each keep theirs."""
        value: Fixed = self._made[node]
        if node.operation in ("input", "concatenate"):
            return value
        parts = among.operands if among.operation == "concatenate" else [among]
        parts = [part for part in parts if part.operation != "input"]
        size = max(self._flat.sizes(part).max() for part in parts)
        reach = max(self._made[part].reach.max() for part in parts) if size < fixed.USUAL_SIZES[0] else np.inf
        even = value.converted(self._fineness.step_for(size, reach), None)
        if even.whole.node is not value.whole.node:
            value.whole.node.note = ""
            _label(even.whole.node, node)
        return even

    def _layer(self, node: Node) -> Fixed:
        (source,) = node.operands
        if source not in self._layer_inputs:
            self._layer_inputs[source] = self._evenly(source, source)
        x = self._layer_inputs[source]
        weights = node.array[:-1].astype(np.float64)
        biases = node.array[-1] + x.zero @ weights
        # Whatever made-up rows gave, any one input may have the usual size.
        size = max(self._flat.sizes(node).max(), (np.abs(weights) * x.step[:, None]).max() / fixed.USUAL_STEP, 1e-30)
        if node.activation in RANGES.keys() - {"softmax"}:  # level far from 0, where the sums may as well saturate
            size = min(size, max(fixed.USUAL_SIZES[1], np.abs(biases).max()))
        step = self._fineness.step_for(size, size * 8 * fixed.HEADROOM if size < fixed.USUAL_SIZES[0] else np.inf)
        step = np.maximum(step, power_of_two(np.abs(biases).max() / LAYER_LIMIT))
        weights *= x.step[:, None]
        if self._fineness.is_sharp or (self._fineness.has_outliers and self._is_wide(source, x, weights)):
            z = arithmetic.wide_layer(x.whole, weights / step, node.array_name)
        else:
            z = arithmetic.layer(x.whole, closest_table(weights / step), node.array_name)
        _label(z.node, node)
        if node.activation == "linear":
            return Fixed.of(z, step, biases)
        offsets = constant(np.rint(biases / step), f"{node.array_name}_biases")
        return Fixed.of(z + offsets if offsets.low.any() else z, step)

    def _is_wide(self, source: Node, x: Fixed, weights: Array64) -> bool:
        """Whether 16 bits are too few: each input is rounded to 2 ** -15 of the largest that its row may hold.

        That happens with outliers and with inputs that were not scaled. A table model's features have neither.
        """
        largest = np.abs(x.steps_to(np.nan_to_num(self._flat.values[source], posinf=0, neginf=0))).max()
        return bool(min(largest, ROOM) * np.linalg.norm(weights, axis=0).max() > WIDE)

    def _reduced(self, node: Node, value: Fixed) -> Fixed:
        count = value.whole.width if node.operation == "sum" else 1
        step = np.maximum(self._step(*node.operands).max(), power_of_two(value.reach.max() * count / ROOM))
        whole = value.converted(step).whole
        made = Node(node.operation, (whole.node,), 1, np.int32, name="total")
        if node.operation == "largest":
            return Fixed.of(Whole(made, whole.low.max(keepdims=True), whole.high.max(keepdims=True)), step)
        # These bounds hold for every partial sum too.
        low, high = whole.low.clip(max=0).sum(keepdims=True), whole.high.clip(min=0).sum(keepdims=True)
        return Fixed.of(Whole(made, low, high), step)

    def _curve(self, chain: Chain, answers: Sequence[Answer] = ()) -> Fixed:
        result = chain.nodes[-1]
        shapes = [(chain.shape(column), answers[column] if answers else None) for column in range(result.width)]
        seen = {shape: np.concatenate(self._seen[shape[0]]) for shape in dict.fromkeys(shapes)}
        x: Fixed = self._made[chain.root].plus(np.zeros(result.width))
        if result.operation in PERIODIC:
            x = fixed.within_a_turn(x)
            seen = dict.fromkeys(seen, np.linspace(0, 2 * np.pi, 64))
        elif len(set(zip(shapes, x.step, x.zero, strict=True))) > len(seen):
            step = float(self._step(chain.root).max())
            if all(chain.is_flat_beyond(shapes.index(shape), ROOM * fixed.USUAL_STEP) for shape in seen):
                step = min(step, fixed.USUAL_STEP)  # so that one column's outliers do not cost all their precision
            x = x.converted(step)
        # Rounded out, so that more layers have the same curve.
        low, high = int(x.whole.low.min()), int(x.whole.high.max())
        span = (-(2 ** (-low).bit_length()) if low < 0 else 0, 2 ** high.bit_length() - 1 if high > 0 else 0)
        own = {}
        for shape in seen:
            column = shapes.index(shape)
            line = x.step[column], x.zero[column]
            key = shape, line, span
            if key not in self._curves:
                self._curves[key] = fit_curve(chain, column, seen[shape], line, span, self._fineness, shape[1])
            own[shape] = self._curves[key]
        counts = [len(curve.pieces) for curve in own.values()]
        firsts = dict(zip(own, np.cumsum(counts) - counts, strict=True))
        curves = [own[shape] for shape in shapes]
        places = constant([firsts[shape] for shape in shapes]), constant([len(curve.pieces) for curve in curves])
        whole = arithmetic.make("curve", [x.whole, *places], *np.transpose([(each.low, each.high) for each in curves]))
        whole.node.array = np.concatenate([curve.pieces for curve in own.values()])
        whole.node.array_name = "pieces"
        return Fixed.of(whole, np.array([curve.step for curve in curves]))


def _looked_up(node: Node, places: Fixed) -> Fixed:
    # A place that stands for a whole number may lie a little below it.
    index = fixed.floored(places.plus(1e-3)).whole.at_least(0).at_most(len(node.array) - 1)
    table = closest_table(np.nan_to_num(node.array.astype(np.float64))[:, None])
    whole = arithmetic.make("take", [index], table[:-1].min(), table[:-1].max())
    whole.node.array = table[:-1, 0]
    whole.node.array_name = node.array_name
    return Fixed.of(whole, 2.0 ** -int(table[-1, 0]))


def _label(made: Node, original: Node) -> None:
    if made.operation not in ("input", "constant"):
        made.name = made.name or original.name
        is_told = any(operand.note == original.note for operand in made.operands)
        made.note = made.note or ("" if is_told else original.note)
