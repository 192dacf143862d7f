"""`load`: opens any kind of saved model."""

from netling import storage
from netling.errors import one_of
from netling.files import PathLike
from netling.network import Network


def load(path: PathLike) -> Network:
    """Read a model written by `save`. The file holds no code, so it is safe to open one from a stranger."""
    with storage.reading(path) as contents:
        one_of("its kind", contents.kind, ["network"])
        return Network.of(storage.unpack_learner(contents.settings, contents.arrays))
