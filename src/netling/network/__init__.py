"""`Network`: one net, with everything in the user's hands."""

import copy
import importlib.util
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from netling.console import printable
from netling.core import checks, storage
from netling.core.architecture import Architecture, Array, Function
from netling.core.cases import Cases, as_dtype, as_numbers, as_rows, finite
from netling.core.files import PathLike
from netling.core.history import History
from netling.core.initializers import Initializer, starting_parameters
from netling.core.model import Interface
from netling.core.optimizers import Adam, Decay, Optimizer
from netling.core.plan import Plan
from netling.core.progress import progress_bar
from netling.core.state import State
from netling.engine import input_jacobian, layer_outputs, measure, predictor
from netling.equations import Values
from netling.errors import NetlingError
from netling.training import loop, unaided
from netling.training.short_runs import ShortRun, continued


@dataclass(frozen=True, eq=False, repr=False)
class Run(History):
    """The record of one call of training, and the net it trained."""

    network: Network

    @classmethod
    def of(cls, history: History, network: Network) -> Run:
        run = object.__new__(cls)  # a frozen class's __init__ takes longer than a tiny net's epoch
        vars(run).update(vars(history), network=network)
        return run

    def network_at(self, epoch: int) -> Network:
        """A new net with the weights of one of the snapshots."""
        if epoch not in self.snapshots:
            raise NetlingError(f"There is no snapshot of epoch {epoch}. Ask for it with train(snapshots=...).")
        last = self.network.state
        parameters = self.snapshots[epoch].copy()
        return Network.of(State(last.architecture, parameters, last.seed, input_ranges=last.input_ranges))


class Network:
    """A net of layers of units.

    Args:
        sizes: The units in each layer, from inputs to outputs, such as [6, 2, 1].
        activation: logistic (or sigmoid), tanh, relu, leaky_relu, silu or linear; or your own function of z, in
            NumPy, which returns y or (y, slope). One, or one per hidden layer.
        output: Any of those, or softmax.
        loss: squared (half the sum over the outputs) or cross_entropy (for a logistic or softmax output); or your
            own function of one output y and its target t, which returns the error or (error, ∂E/∂y).
        reduction: Whether the error is the sum or the mean over a batch's rows.
        skip: Each layer reads all earlier ones. Its weights have their rows, the inputs' first.
        bias: Whether units have biases.
        dropout: The share of hidden units to silence at random for each case, in `train` only.
        dtype: np.float64 is precise enough to check gradients, and runs on NumPy, many times slower.
        init: `Normal(sd)` or `Uniform(half_width)`. By default the weights are scaled by fan-in.
        seed: Fixes the starting weights and the order of batches. None picks one, kept as `net.seed`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: Function | Sequence[Function] = "logistic",
        output: Function = "logistic",
        loss: Function = "squared",
        *,
        reduction: str = "sum",
        skip: bool = False,
        bias: bool = True,
        dropout: float = 0.0,
        dtype: DTypeLike = np.float32,
        init: Initializer | None = None,
        seed: int | None = None,
    ) -> None:
        architecture = Architecture.of(sizes, activation, output, loss, reduction, skip, bias, dropout, dtype)
        seed = checks.seed(seed)
        self.__setstate__(State(architecture, starting_parameters(architecture, init, [seed])[0], seed))

    @classmethod
    def of(cls, state: State) -> Self:
        """The face of an existing state."""
        net = cls.__new__(cls)
        net.__setstate__(state)
        return net

    def __getstate__(self) -> State:
        return self._state

    def __setstate__(self, state: State) -> None:
        state.parameters = np.require(state.parameters, state.architecture.dtype, ["C", "A", "W"])
        self._state, self._predict = state, predictor(state.architecture)

    def __repr__(self) -> str:
        shape = self.architecture

        def spelled(function: object) -> str:
            return repr(function) if isinstance(function, str) else str(function)

        hidden = [spelled(each) for each in shape.hidden]
        options = [str(list(shape.sizes))]
        if hidden:
            options.append(f"activation={hidden[0] if len(set(hidden)) == 1 else '[' + ', '.join(hidden) + ']'}")
        options += [f"output={spelled(shape.output)}", f"loss={spelled(shape.loss)}"]
        for name in ("skip", "bias", "dropout", "dtype"):
            if getattr(shape, name) != getattr(Architecture, name):
                options.append(f"{name}={getattr(shape, name)!r}")
        return f"Network({', '.join(options)}, seed={self.seed})"

    def copy(self) -> Self:
        """An independent net with the same weights and optimizer state."""
        return copy.deepcopy(self)

    @property
    def state(self) -> State:
        """The plain state behind this face."""
        return self._state

    @property
    def architecture(self) -> Architecture:
        return self._state.architecture

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.architecture.sizes

    @property
    def seed(self) -> int:
        return self._state.seed

    @property
    def parameters(self) -> Array:
        """One flat, writable vector: each layer's weights row by row, then its biases."""
        return self._state.parameters

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        self._state.parameters[:] = finite("parameters", self._like_parameters(values), self.architecture.dtype)

    @property
    def weights(self) -> LayerViews:
        """For each layer, a writable (inputs, units) view of `parameters`."""
        return LayerViews(self.architecture.split(self.parameters)[0])

    @weights.setter
    def weights(self, layers: Sequence[ArrayLike]) -> None:
        self.weights[:] = layers

    @property
    def biases(self) -> LayerViews:
        """For each layer, a writable (units,) view of `parameters`."""
        return LayerViews(self.architecture.split(self.parameters)[1])

    @biases.setter
    def biases(self, layers: Sequence[ArrayLike]) -> None:
        self.biases[:] = layers

    def split(self, vector: ArrayLike) -> tuple[tuple[NDArray[Any], ...], tuple[NDArray[Any], ...]]:
        """Views like `weights` and `biases` of any vector ordered like `parameters`, such as a gradient."""
        return self.architecture.split(self._like_parameters(vector))

    def _like_parameters(self, values: ArrayLike) -> NDArray[Any]:
        vector = as_numbers("parameters", values)
        if vector.shape != self.parameters.shape:
            raise NetlingError(f"This net's parameters have the shape {self.parameters.shape}; found {vector.shape}.")
        return vector

    def predict(self, X: ArrayLike) -> Array:
        """The outputs, (rows, outputs), for inputs of shape (rows, inputs)."""
        state = self._state
        inputs = as_rows("X", X, state.architecture.sizes[0])
        outputs, all_finite = self._predict(state.parameters, as_dtype(inputs, state.architecture.dtype))
        if not all_finite:
            self.read(X)  # each raises if it is the cause
            state.check()
            row = np.isfinite(outputs).all(axis=1).argmin()
            raise NetlingError(
                f"The outputs for row {row} overflow {outputs.dtype}, or are undefined. Use smaller inputs or weights."
            )
        return outputs

    def activations(self, X: ArrayLike) -> list[Array]:
        """Every layer's outputs, each (rows, units): first the inputs, last the same as `predict`."""
        self.predict(X)  # refuses what is not finite
        return layer_outputs(self.architecture, self.parameters, self.read(X).copy())

    def error(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The error E on these cases."""
        cases = Cases.of(self.architecture, X, y, sample_weight)
        return measure(self.architecture, self._state.check(), cases).error

    def gradient(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> tuple[float, Array]:
        """The error E on these cases, and its gradient, ordered like `parameters`."""
        cases = Cases.of(self.architecture, X, y, sample_weight)
        error, _, gradient = measure(self.architecture, self._state.check(), cases, gradient=True)
        if not np.isfinite(error + gradient.sum(dtype=np.float64)):
            raise NetlingError(
                f"The error or its gradient overflows {gradient.dtype}, or is undefined. "
                "Use a lower rate, or smaller X and y."
            )
        return error, gradient

    def jacobian(self, X: ArrayLike) -> Array:
        """∂outputs/∂inputs at each row, (rows, outputs, inputs)."""
        slopes = input_jacobian(self.architecture, self._state.check(), self.read(X))
        if not np.isfinite(slopes).all():
            raise NetlingError(f"The slopes are not finite in {slopes.dtype}. Use smaller inputs or weights.")
        return slopes

    def explain(self, x: ArrayLike, target: ArrayLike) -> str:
        """One case's forward and backward pass as text: the chain rule with this net's numbers filled in."""
        from netling.network.explaining import Explanation, explain

        return Explanation(printable(explain(self.architecture, self.parameters, x, target)))

    def _repr_svg_(self) -> str | None:
        if importlib.util.find_spec("matplotlib") is None:
            return None  # a notebook then shows the repr
        from netling.plots.graph import notebook_svg

        return notebook_svg(self)

    def train(
        self,
        X: ArrayLike,
        y: ArrayLike,
        optimizer: Optimizer | None = None,
        *,
        epochs: int = 1000,
        batch_size: int | None = None,
        margin: float | None = None,
        balanced: bool = False,
        sample_weight: ArrayLike | None = None,
        weight_decay: float = 0.0,
        schedule: Decay | None = None,
        fixed: ArrayLike | None = None,
        tied: ArrayLike | None = None,
        reduction: str | None = None,
        validation: tuple[ArrayLike, ...] | None = None,
        snapshots: int | Iterable[int] | None = None,
        callback: Callable[[Run], object] | None = None,
        progress: bool = False,
        threads: int | None = None,
    ) -> Run:
        """Train in place, carrying on from the present weights and, under the same rule, the optimizer's state.

        Ctrl-C raises KeyboardInterrupt as usual, and the net keeps what it has learned up to then.

        Args:
            X: Inputs, (rows, inputs).
            y: Targets, (rows, outputs). For a softmax output, class numbers of shape (rows,) do too.
            optimizer: The training rule. With None, trials choose rule and rate as the run goes, a trapped net
                starts afresh, and it ends with the best weights it had. `run.choice` tells what happened.
            epochs: The most passes through the rows.
            batch_size: Rows per update, reshuffled each epoch. None is the whole set.
            margin: Stop, solved, once every output is closer than this to its target.
            balanced: Draw each batch at random, with equally many rows of each class.
            sample_weight: A factor on each row's error, (rows,).
            weight_decay: Each update also shrinks the weights, but not the biases, by rate × weight_decay.
            schedule: `Decay()` lowers the rate over this call.
            fixed: True for each parameter that must not change, ordered like `parameters`.
            tied: A whole number for each parameter. Equal numbers share one weight: the first, or a fixed one.
            reduction: Sets the net's reduction, sum or mean, from this call on.
            validation: (X, y) of other cases, for `run.validation_losses`. They do not affect the weights.
            snapshots: Keep the parameters every so many epochs, or at the listed epochs, and at the start and end.
            callback: Called with the run so far after each epoch. Returning True stops training.
            progress: Show a progress bar.
            threads: The most threads to use; by default all cores. The weights do not depend on it.
        """
        options = (optimizer, epochs, batch_size, balanced, margin, weight_decay, schedule, threads)
        no_arrays = sample_weight is None and fixed is None and tied is None
        no_hooks = validation is None and snapshots is None and callback is None and not progress
        plain = optimizer is not None and reduction is None and no_arrays and no_hooks  # may reuse the last set-up
        if plain and (history := continued(self._state, X, y, options)):
            return Run.of(history, self)
        rule = Adam() if optimizer is None else optimizer
        plan = Plan(rule, epochs, batch_size, balanced, margin, weight_decay, schedule, fixed, tied)
        architecture = self.architecture if reduction is None else replace(self.architecture, reduction=reduction)
        cases = Cases.of(architecture, X, y, sample_weight)
        held_out = None if validation is None else Cases.of_pair(architecture, "validation", validation)
        if callback is not None and not callable(callback):
            raise NetlingError(f"callback must be a function that takes the run so far; found {callback!r}.")
        threads = None if threads is None else checks.whole("threads", threads, 1)
        wanted = loop.snapshot_epochs(snapshots, plan.epochs, architecture.parameter_count)
        plan.check(architecture, len(cases))
        self._state.check()
        if balanced:
            cases.classes()
        if callback:  # whatever it does to X and y, the run keeps the cases that were checked
            cases, held_out = cases.copy(), held_out and held_out.copy()
        self._state.architecture = architecture  # only now, as a refused call changes nothing
        self._state.note_inputs(cases.inputs, plan.epochs)

        if plain and ShortRun.suits(self._state, cases, plan):
            return Run.of(ShortRun(self._state, cases, plan, threads, X, y, options).train(), self)
        with progress_bar("Training", progress) as report:
            tell = None if callback is None else lambda history: callback(Run.of(history, self))
            hooks = loop.Hooks(held_out, wanted, tell, report)
            train = unaided.train if optimizer is None else loop.train
            return Run.of(train(self._state, cases, plan, hooks, threads), self)

    # The next four meet `core.model.Model`, for exports and pictures.
    @property
    def interface(self) -> Interface:
        return Interface(self.sizes[0], self.sizes[-1], (self._state,))

    def read(self, X: ArrayLike) -> Array:
        return finite("X", as_rows("X", X, self.sizes[0]), self.architecture.dtype)

    def answer(self, rows: ArrayLike) -> Array:
        return self.predict(rows)

    def compute(self, rows: Values, features_of: Callable[..., Values], outputs_of: Callable[..., Values]) -> Values:
        (outputs,) = outputs_of([self._state], rows)
        return outputs

    def export(self, path: PathLike, **options: Any) -> Any:
        """Write the net as .onnx or as a C header, .h. See `netling.export.export`."""
        from netling.export import export

        return export(self, path, **options)

    def save(self, path: PathLike) -> None:
        """Write the net and its optimizer state to one file, atomically. `netling.load` reads it."""
        self._state.check()
        storage.write(path, storage.Contents("network", *storage.pack_state(self._state)))


class LayerViews(tuple[Array, ...]):
    """One view for each layer. Assigning to a layer writes into its view, so `net.weights[0] *= 2` works."""

    def __setitem__(self, layer: int | slice, values: Any) -> None:
        if not isinstance(layer, slice):
            views, given = [self[layer]], [values]
        elif np.iterable(values):
            views, given = list(self[layer]), list(values)
        else:
            raise NetlingError(f"The new values need an array or a number for each layer; found {values!r}.")
        arrays = [as_numbers("The new values", each) for each in given]
        if not any(view.size for view in self) and any(array.any() for array in arrays):
            raise NetlingError("This net has no biases to set. Make it without bias=False.")
        if len(arrays) != len(views) or any(
            new.shape not in (old.shape, ()) for old, new in zip(views, arrays, strict=True)
        ):
            wanted, found = (", ".join(str(array.shape) for array in each) for each in (views, arrays))
            raise NetlingError(f"The new values need the shape {wanted}; found {found}.")
        checked = [finite("The new values", np.atleast_1d(new), self[0].dtype.name).copy() for new in arrays]
        for view, numbers in zip(views, checked, strict=True):  # from copies, as they may be views of other layers
            view[...] = numbers
