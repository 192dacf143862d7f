"""Netling: small neural networks that train fast, need no learning rate, and show what they learned."""

import importlib
from typing import TYPE_CHECKING, Any

from netling.console import uninterrupted
from netling.core import __version__ as __version__
from netling.core import forks as _forks  # noqa: F401  # it has to see every fork

if TYPE_CHECKING:
    from netling import datasets as datasets
    from netling import plots as plots
    from netling.core.history import Outcome as Outcome
    from netling.core.initializers import Normal as Normal
    from netling.core.initializers import Uniform as Uniform
    from netling.core.optimizers import Adam as Adam
    from netling.core.optimizers import BayesianRegularization as BayesianRegularization
    from netling.core.optimizers import Decay as Decay
    from netling.core.optimizers import GradientDescent as GradientDescent
    from netling.core.optimizers import LevenbergMarquardt as LevenbergMarquardt
    from netling.core.optimizers import Rprop as Rprop
    from netling.core.optimizers import Rule as Rule
    from netling.core.optimizers import UnitGradient as UnitGradient
    from netling.errors import NetlingError as NetlingError
    from netling.network import Network as Network
    from netling.network import Run as Run
    from netling.network.solving import solve as solve
    from netling.network.sweeps import Sweep as Sweep
    from netling.network.sweeps import sweep as sweep
    from netling.tables.estimators import Classifier as Classifier
    from netling.tables.estimators import Regressor as Regressor
    from netling.tables.loading import load as load

# Each name is imported on first use, so that `netling --help` does not wait for Numba.
_HOMES = {
    "datasets": ["datasets"],
    "errors": ["NetlingError"],
    "core.history": ["Outcome"],
    "core.initializers": ["Normal", "Uniform"],
    "tables.loading": ["load"],
    "network": ["Network", "Run"],
    "core.optimizers": [
        "Adam",
        "BayesianRegularization",
        "Decay",
        "GradientDescent",
        "LevenbergMarquardt",
        "Rprop",
        "Rule",
        "UnitGradient",
    ],
    "plots": ["plots"],
    "network.solving": ["solve"],
    "network.sweeps": ["Sweep", "sweep"],
    "tables.estimators": ["Classifier", "Regressor"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'netling' has no attribute {name!r}")
    with uninterrupted():
        module = importlib.import_module(f"netling.{_MODULES[name]}")
    globals()[name] = module if name == _MODULES[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
