"""The classic experiments. Each module's `run` takes `Options` and returns a `Report` computed from real training."""

import importlib

from netling.demos.options import Options
from netling.demos.report import Report
from netling.errors import NetlingError, one_of

__all__ = ["DEMOS", "Options", "Report", "check", "run"]

DEMOS = {
    "symmetry": "A 6-2-1 net learns whether six bits read the same backwards, as in the 1986 paper.",
    "xor": "The smallest task that needs a hidden layer.",
    "colors": "Yellow against purple, which one plane separates.",
    "spirals": "Two spirals wound around each other.",
    "family-trees": "The same paper's net invents codes for the people of two families.",
    "digits": "Character recognition, on MNIST, Fashion-MNIST or scikit-learn's small digits.",
}
_OWNERS = {"bits": "symmetry", "compare": "symmetry", "data": "digits"}


def check(name: str, options: Options) -> None:
    """Refuse an unknown demo, and options that it would ignore."""
    one_of("The demo", name, DEMOS)
    for option, owner in _OWNERS.items():
        if name != owner and getattr(options, option) != getattr(Options, option):
            raise NetlingError(f"--{option} belongs to the {owner} demo. Leave it out for {name}.")


def run(name: str, options: Options | None = None) -> Report:
    """Carry out one of the `DEMOS`. Nothing is drawn until the report is asked for its pictures."""
    check(name, options := options or Options())
    report: Report = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").run(options)
    return report
