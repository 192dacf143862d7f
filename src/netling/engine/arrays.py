"""The NumPy back end: `netling.equations` and `epochs` as they stand, on whole arrays of any precision."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.plan import Plan
from netling.core.threads import Poll, carry_on
from netling.engine import epochs
from netling.equations import backprop, losses
from netling.equations.orthogonal import orthogonalize
from netling.equations.random import dropout_key, order_bits
from netling.equations.updates import Step, average, rate_share, update
from netling.equations.workspace import ArrayWorkspace

BLOCK = 2**19  # units' values taken through the net at a time, which bounds the memory


def workspace(architecture: Architecture, parameters: Array, inputs: Array) -> ArrayWorkspace:
    weights, biases = architecture.split(parameters)
    choices = architecture.activation_choices
    return ArrayWorkspace(weights, biases, choices, architecture.loss_choice, inputs, architecture.skip)


def _blocks(architecture: Architecture, count: int) -> Iterator[slice]:
    size = max(64, BLOCK // sum(architecture.sizes))
    return (slice(first, first + size) for first in range(0, count, size))


def _pass(
    architecture: Architecture, parameters: Array, cases: Cases, learning: bool, keys: Any = None, poll: Poll = carry_on
) -> tuple[float, float, Array]:
    """The summed error, the largest miss and, when learning, the gradient. With `keys`, units drop out."""
    error = miss = 0.0
    gradient = np.zeros(len(parameters) if learning else 0, parameters.dtype)
    for rows in _blocks(architecture, len(cases)):
        poll()
        net = workspace(architecture, parameters, cases.inputs[rows])
        net.targets = cases.targets[rows]
        if cases.weights is not None:
            net.case_weights = [cases.weights[rows]]
        if keys is not None:
            net.dropout, net.keys = architecture.dropout, [keys[rows]]
        backprop.forward(net)
        errors, misses = backprop.output_error(net)
        error += float(np.broadcast_to(errors, len(misses)).sum(dtype=np.float64))
        miss = max(miss, float(misses.max()))
        if learning:
            backprop.backward(net)
            for number, layer in enumerate(architecture.layers, 1):
                gradient[layer.weights] += net.dW[number].ravel()
                gradient[layer.biases] += net.db[number]
    return error, miss, gradient


# A saturated unit's exp overflows on the way to the right answer, and any other overflow shows in the results.
@np.errstate(all="ignore")
def measure(
    architecture: Architecture, parameters: Array, cases: Cases, gradient: bool, threads: int | None
) -> tuple[float, float, Array]:
    return _pass(architecture, parameters, cases, gradient)


class Training:
    """An `epochs.Job`."""

    earlier_epochs: int
    final_epoch: int
    margin: float
    mean: bool
    dropout: float
    validation_count: int
    losses: Array64
    validation_losses: Array64
    seed: int

    def __init__(
        self,
        architecture: Architecture,
        cases: Cases,
        plan: Plan,
        validation: Cases | None,
        threads: int | None,
        **job: Any,
    ) -> None:
        vars(self).update(job)
        self._architecture, self._cases, self._validation = architecture, cases, validation
        self._settings = SimpleNamespace(**epochs.update_settings(architecture, plan, len(cases)))
        self._matrices = [SimpleNamespace(**fields) for fields in epochs.layer_matrices(architecture, plan)]
        self.rows = SimpleNamespace(**epochs.batching(cases, plan))
        self.progress = SimpleNamespace(epoch=0, step=0, error=0.0, miss=0.0)
        self.vectors = np.zeros((3, architecture.parameter_count), architecture.dtype)  # w, m and v
        self.totals = (0.0, 0.0)

    @np.errstate(all="ignore")
    def run(self, last_epoch: int, last_step: int, poll: Poll) -> int:
        self.last_epoch, self.last_step, self._poll = last_epoch, last_step, poll
        return epochs.run_epochs(self)

    def halted(self) -> bool:
        return False  # Ctrl-C is an exception here

    def begin_epoch(self, epoch: int) -> None:
        places = np.arange(self.rows.count, dtype=np.uint64)
        with np.errstate(over="ignore"):
            self._keys = dropout_key(self.seed, epoch, places) if self.dropout else None
            self._order = None
            if self.rows.drawing != epochs.IN_ORDER:
                order = order_bits(self.seed, epoch, places).tolist()
                epochs.draw_rows(self.rows, epoch, order)
                self._order = np.array(order)

    def learn(self, first: int, last: int) -> None:
        batch = self._cases if self._order is None else self._cases.take(self._order[first:last])
        self._gradient = self._pass(batch, True, None if self._keys is None else self._keys[first:last])

    def measure(self, count: int) -> None:
        self._pass(self._cases.take(slice(count)), False)

    def validate(self) -> None:
        assert self._validation
        self._pass(self._validation, False)

    def _pass(self, cases: Cases, learning: bool, keys: Any = None) -> Array:
        now = self.progress
        now.error, now.miss, gradient = _pass(self._architecture, self.vectors[0], cases, learning, keys, self._poll)
        return gradient

    def update(self, scale: float) -> None:
        given, (w, m, v) = self._settings, self.vectors
        g = self._gradient * scale
        if given.followers is not None:
            np.add.at(g, given.leaders, g[given.followers])
        if self._matrices:
            v = given.beta2 * v + g
        for layer in self._matrices:
            own = slice(layer.first, layer.first + layer.rows * layer.units)
            g[own] = layer.gain * orthogonalize(v[own].reshape(layer.rows, layer.units)).ravel()
        m_total, v_total = average(self.totals[0], 1, given.beta1), average(self.totals[1], 1, given.beta2)
        rate = given.full_rate * float(rate_share(self.progress.step, given.steps, given.warmup, given.final))
        length = np.linalg.norm(g if given.free is None else g * given.free) if given.needs_length else 0.0
        rate = rate if given.rates is None else rate * given.rates
        step = Step(rate, given.beta1, given.beta2, given.epsilon, m_total, v_total, length)
        new = np.empty_like(self.vectors)
        new[0], new[1], new[2] = update(given.rule, w, g, m, v, 0.0 if given.decays is None else given.decays, step)
        if given.free is not None:
            new[0] = np.where(given.free > 0, new[0], w)
        if given.followers is not None:
            new[0, given.followers] = new[0, given.leaders]
        self.vectors[:], self.totals = new, (m_total, v_total)


@np.errstate(all="ignore")
def _outputs(architecture: Architecture, parameters: Array, inputs: Array, layers: Iterable[int]) -> list[Array]:
    outputs = {layer: np.empty((len(inputs), architecture.sizes[layer]), parameters.dtype) for layer in layers}
    for rows in _blocks(architecture, len(inputs)):
        net = workspace(architecture, parameters, inputs[rows].astype(parameters.dtype, copy=False))
        backprop.forward(net)
        for layer, y in outputs.items():
            y[rows] = net.y[layer]
    return list(outputs.values())


def layer_outputs(architecture: Architecture, parameters: Array, inputs: Array) -> list[Array]:
    return [inputs, *_outputs(architecture, parameters, inputs, range(1, len(architecture.sizes)))]


@np.errstate(all="ignore")
def stacked_outputs(architecture: Architecture, parameters: Array, inputs: Array) -> Array:
    """(nets, rows, outputs) from (nets, parameters), in one pass. For few rows, and nets with no skip or softmax."""
    weights = [parameters[:, layer.weights].reshape(-1, layer.inputs, layer.units) for layer in architecture.layers]
    biases = [parameters[:, None, layer.biases] if architecture.bias else np.zeros(0) for layer in architecture.layers]
    net = ArrayWorkspace(weights, biases, architecture.activation_choices, architecture.loss_choice, inputs)
    backprop.forward(net)
    return net.y[net.depth]


class Predictor:
    def __init__(self, architecture: Architecture, layer: int) -> None:
        self._architecture, self._layer = architecture, layer

    def __call__(self, parameters: Array, inputs: Array, threads: int | None = None) -> tuple[Array, bool]:
        (outputs,) = _outputs(self._architecture, parameters, inputs, [self._layer])
        return outputs, bool(np.isfinite(inputs).all() and np.isfinite(outputs).all())


def _each_output(architecture: Architecture, parameters: Array, inputs: Array) -> Iterator[ArrayWorkspace]:
    """The workspace, holding the δ of one output after another."""
    net = workspace(architecture, parameters, inputs)
    net.loss = losses.PROBE
    backprop.forward(net)
    for output in range(architecture.sizes[-1]):
        net.targets = np.zeros_like(net.y[net.depth])
        net.targets[:, output] = 1
        backprop.output_error(net)
        backprop.backward(net)
        yield net


class ParameterJacobian:
    def __init__(self, architecture: Architecture, rows: int) -> None:
        self._architecture = architecture

    @np.errstate(all="ignore")
    def __call__(self, parameters: Array, inputs: Array) -> Array64:
        architecture, rows = self._architecture, len(inputs)
        jacobian = np.empty((rows, architecture.sizes[-1], len(parameters)))
        for output, net in enumerate(_each_output(architecture, parameters, inputs)):
            for number, layer in enumerate(architecture.layers, 1):
                block = jacobian[:, output, layer.weights].reshape(rows, layer.inputs, layer.units)  # a view
                np.multiply(net.inputs(number)[:, :, None], net.delta[number][:, None, :], out=block)
                jacobian[:, output, layer.biases] = net.delta[number][:, : len(net.b[number])]
        return jacobian.reshape(-1, len(parameters))


@np.errstate(all="ignore")
def input_jacobian(architecture: Architecture, parameters: Array, inputs: Array) -> Array:
    jacobian = np.empty((len(inputs), architecture.sizes[-1], architecture.sizes[0]), parameters.dtype)
    for rows in _blocks(architecture, len(inputs)):
        for output, net in enumerate(_each_output(architecture, parameters, inputs[rows])):
            jacobian[rows, output] = net.pass_back(1)
    return jacobian
