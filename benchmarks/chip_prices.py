"""Fits the prices by which a header states its flash, stack and instructions, and prints them as `prices.py`.

python benchmarks/chip_prices.py [MODELS] > src/netling/export/c/prices.py

It makes up models of all kinds with random weights, and measures both headers of each on both chips.
Two in five also get a header that needs `double`.
`chips.py` checks the result on trained models, which play no part here.
"""

import sys
from dataclasses import replace

import numpy as np
from emulators import on_arm
from scipy.optimize import nnls

import netling as nl
from netling.core.architecture import HIDDEN_ACTIVATIONS
from netling.core.model import Slot
from netling.core.program import FUNCTIONS as FUNCTION_NAMES
from netling.export.c import header
from netling.export.c.costs import CHIPS
from netling.export.integer.making import integer_program
from netling.export.probes import usual_rows
from netling.export.recording import record
from netling.export.timestamps import SplitTimestamps, timestamp_places
from netling.export.weights import TYPES, weight_table, weights_of
from netling.tables.features import blocks
from netling.tables.members import Ensemble, Member
from netling.tables.model import TableModel

FUNCTIONS = [
    lambda z: np.log1p(np.exp(z)),
    lambda z: np.where(z > 0, z, np.expm1(z)),
    lambda z: np.clip(z, -0.5, 1),
    lambda z: z / np.sqrt(1 + z * z),
    lambda z: np.sign(z) * np.log(1 + abs(z)),
    lambda z: np.floor(2 * z) / 2,
    lambda z: z / (1 + abs(z)),
    lambda z: np.exp(-z * z),
    lambda z: z + np.sin(z),
    np.cos,
]
TOP = '''"""The price of each kind of code on a Cortex-M4F and on a Cortex-M0+.

benchmarks/chip_prices.py wrote this, from arm-none-eabi-gcc 12 with -Os and newlib-nano.
Run that again when the code in headers changes.
"""

Prices = dict[str, tuple[float, float]]'''


def made_up_net(random, inputs, outputs, output, activations, dtype, precision="float32"):
    hidden = random.integers(2, 20, random.choice([0, 1, 1, 2, 2, 3])).tolist()
    activation = activations[random.integers(len(activations))]
    options = {"skip": bool(random.random() < 0.15), "bias": bool(random.random() < 0.95), "dtype": precision}
    net = nl.Network([inputs, *hidden, outputs], activation, output, seed=int(random.integers(1000)), **options)
    for weights, biases in zip(net.weights, net.biases, strict=True):
        weights[:] = random.normal(0, 1.5 / np.sqrt(len(weights)), weights.shape)
        weights[:] = weights_of(weight_table(weights, dtype)) if dtype else weights
        biases[:] = random.normal(0, 0.5, biases.shape)
    return net


def made_up_slot(random, name, kind=None):
    kind = kind or random.choice(["number", "category", "date"], p=[0.75, 0.22, 0.03])
    if kind == "category":
        count = int(random.integers(2, 8))
        return Slot(name, "category", high=count - 1, categories=tuple(map(str, range(count))))
    if kind == "date":
        return Slot(name, "date", -200.25, 210.5, 0.3, 150, origin="2024-01-01", decimals=7)
    scale, decimals = 10 ** random.uniform(0, 3), int(random.choice([0, 1, 2, 7]))
    center = round(scale * random.normal(0, 3), decimals)
    low, high = center - scale * random.uniform(1, 4), center + scale * random.uniform(2, 9)
    return Slot(name, "number", low, high, center, scale, decimals=decimals)


def made_up_blocks(random, slots):
    numbers = [at for at, slot in enumerate(slots) if slot.kind != "category"]
    pairs = [(at, category) for at, slot in enumerate(slots) for category in range(len(slot.categories))]
    made = [blocks.Softened(numbers, [3] * len(numbers)) if random.random() < 0.6 else blocks.Plain(numbers)]
    if random.random() < 0.3:
        made.append(blocks.Gaps(random.choice(len(slots), random.integers(1, 4))))
    for at in (at for at, slot in enumerate(slots) if slot.kind == "date"):
        made.append(blocks.Waves([at] * 4, np.array([1, 1, 7, 7]) / slots[at].scale, [0, 0.25] * 2))
    if pairs:
        made.append(blocks.OneHot(*zip(*pairs, strict=True)))
    if pairs and random.random() < 0.25:
        made.append(blocks.TargetEncoding([pairs[0][0]], [0], [8], random.normal(size=9)))
    if random.random() < 0.4:
        count = random.integers(2, 30)
        places = np.sort(random.choice(numbers, count))
        made.append(blocks.Ramps(places, random.normal(size=count), random.uniform(1, 30, count), [0.5] * count))
    if random.random() < 0.1:
        made.append(blocks.Products(*random.choice(numbers, (2, 3))))
    return tuple(made)


def made_up_model(seed, dated=False, precision="float32", slots=()):
    random = np.random.default_rng(seed)
    dtype = [None, None, *TYPES][random.integers(4)]
    if seed % 4 == 0 and not dated:
        output = random.choice(["linear", "logistic", "softmax"])
        inputs, outputs = random.integers(1, 12), random.integers(1 + (output == "softmax"), 5)
        return made_up_net(random, inputs, outputs, output, HIDDEN_ACTIVATIONS + FUNCTIONS, dtype)
    if not slots:
        slots = [made_up_slot(random, f"x{at}") for at in range(random.integers(0, 14))]
        slots += [made_up_slot(random, "time", "date")] if dated else []
        slots.append(Slot("last", low=-3, high=9, center=2.1, scale=1.7, decimals=1))
    classes = tuple(range(random.choice([0, 0, 0, 2, 2, 4])))
    output = {0: "linear", 2: "logistic", 4: "softmax"}[len(classes)]
    outputs = {0: random.choice([1, 1, 1, 3]), 2: 1, 4: 4}[len(classes)]
    sets, nets = (1, 1) if random.random() < 0.75 else random.integers(1, 4, 2)
    activations = ["relu", "relu", "silu", "silu", "tanh", "logistic", "leaky_relu"]
    ensembles = []
    for features in (made_up_blocks(random, slots) for _ in range(sets)):
        inputs = sum(map(len, features))
        made = [made_up_net(random, inputs, outputs, output, activations, dtype, precision) for _ in range(nets)]
        ensembles.append(Ensemble(features, tuple(Member(net.state, 1 / (sets * nets)) for net in made)))
    middle, spread = ([0] * outputs, [1] * outputs) if classes else random.uniform(1, 100, (2, outputs))
    targets = tuple(f"y{at}" for at in range(1 if classes else outputs))
    numbers = np.array([middle, spread, middle], float)
    return TableModel(tuple(slots), tuple(ensembles), targets, classes, *numbers, never_negative=seed % 2 == 0)


def programs(seed):
    """Each with its model and, if it is in integers, its scales."""
    model = made_up_model(seed)
    split = SplitTimestamps(model) if timestamp_places(model.interface) and seed % 2 else model
    yield split, record(split), None
    yield model, *integer_program(model, 3e-3, usual_rows(model.interface, 32))
    if seed % 5 == 1 and model.interface.is_table:
        yield model, record(model, double=True), None
    elif seed % 10 in (3, 4):  # with float64 nets, the features are in double too
        split = SplitTimestamps(made_up_model(seed, dated=True, precision="float64" if seed % 2 else "float32"))
        yield split, record(split), None
    elif seed % 20 == 7:  # one date, whose center is added and not subtracted
        lone = made_up_model(seed, slots=[replace(made_up_slot(None, "time", "date"), center=-0.3)])
        lone = SplitTimestamps(lone) if seed % 40 == 7 else lone
        yield lone, record(lone, double=True), None


def measurements(seed):
    """For each header, its tally and what was measured on each chip."""
    for each, program, scales in programs(seed):
        text, tally = header.spell(program, each.interface, "mix", scales)
        rows = usual_rows(each.interface, 3)
        rows = scales.encode(rows).astype(np.int32) if scales else rows.astype(np.float32)
        yield tally, [on_arm(text.decode(), chip, rows, each.interface.outputs) for chip in CHIPS]


def fitted(paths, measured, wholes):
    """Prices that make the errors least, as shares of `wholes`. Of each header's `paths`, the dearest counts."""
    items = sorted({item for each in paths for path in each for item in path})
    matrices = [np.array([[path.get(item, 0) for item in items] for path in each], float) for each in paths]
    columns = []
    for found, whole in zip(measured.T, wholes.T, strict=True):
        prices = np.array([2.0 if item in (*FUNCTION_NAMES, "wave") else 1.0 for item in items])
        for _ in range(10):
            dearest = np.array([matrix[(matrix @ prices).argmax()] for matrix in matrices])
            # A slight pull toward 0 shares a price out among items that always come together.
            system = np.vstack([dearest / whole[:, None], 1e-5 * np.eye(len(items))])
            prices = nnls(system, np.concatenate([found / whole, np.zeros(len(items))]))[0]
        columns.append(prices)
    return {item: (round(float(a), 1), round(float(b), 1)) for item, a, b in zip(items, *columns, strict=True)}


def show(name, about, prices):
    lines = (f'    "{item}": {pair},\n' for item, pair in prices.items() if any(pair))
    print(f"\n# {about}\n{name}: Prices = {{\n{''.join(lines)}}}")


def main(found):
    tallies = [tally for tally, _ in found]
    flash, stack, instructions = np.array([[chip[:3] for chip in chips] for _, chips in found]).transpose(2, 0, 1)
    code = flash - np.array([[tally.tables] for tally in tallies])
    arrays = np.array([[tally.arrays] for tally in tallies])
    print(TOP)
    show("CODE", "Bytes, for each place in the text.", fitted([[each.code_items()] for each in tallies], code, code))
    show("STACK", "Bytes.", fitted([each.stack_paths() for each in tallies], stack - arrays, stack))
    runs = [[each.run_items()] for each in tallies]
    show("INSTRUCTIONS", "For each time that it runs.", fitted(runs, instructions, instructions))


if __name__ == "__main__":
    main([each for seed in range(int(sys.argv[1]) if sys.argv[1:] else 200) for each in measurements(seed)])
