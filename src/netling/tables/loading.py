"""Opening any kind of saved model."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from netling.core import storage
from netling.core.files import PathLike
from netling.errors import one_of
from netling.network import Network

if TYPE_CHECKING:
    from netling.tables.model import TableModel


def _unpack(contents: storage.Contents) -> Network | TableModel:
    if one_of("its kind", contents.kind, ["network", "table"]) == "network":
        return Network.of(storage.unpack_state(contents.settings, contents.arrays))
    from netling.tables.packing import unpack

    return unpack(contents)


def load_plain(path: PathLike) -> Network | TableModel:
    """`load`, without the scikit-learn face on a table model."""
    with storage.reading(path) as contents:
        return _unpack(contents)


def load(path: PathLike) -> Any:
    """Read a model written by `save` or `netling train`. The file holds no code, so opening it runs none.

    Gives a `Network`, a `Classifier` or a `Regressor`. Without scikit-learn, a table model comes as a plain
    `TableModel`, which has the same `predict`, `predict_proba`, `classes_` and `save`.
    """
    with storage.reading(path) as contents:
        model = _unpack(contents)
        if isinstance(model, Network) or not find_spec("sklearn"):
            return model
        from netling.tables.estimators import estimator_for

        return estimator_for(model, contents.settings)
