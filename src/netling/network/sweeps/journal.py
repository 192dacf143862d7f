"""A sweep's files: the results, and until they are whole a folder of finished chunks beside them."""

import shutil
from pathlib import Path

import numpy as np

from netling.core import storage
from netling.core.files import PathLike, check_output
from netling.core.forks import require_polars
from netling.errors import NetlingError
from netling.network.sweeps.experiment import Chunk, Columns, Experiment
from netling.network.sweeps.results import OUTCOMES, Sweep, check_width, column_names, names_csv


class Journal:
    def __init__(self, experiment: Experiment, path: PathLike) -> None:
        self._experiment, self._path = experiment, Path(path)
        self._folder = self._path.with_name(f"{self._path.name}.parts")
        self._is_csv = names_csv(path)
        require_polars("Saving a sweep")
        check_output(path)
        check_width(experiment)

    def whole(self) -> Columns | None:
        """The results, if an earlier call got as far as writing them."""
        if not self._path.exists():
            return None
        import polars as pl

        try:
            with self._path.open("rb") as stream:
                frame = pl.read_csv(stream, infer_schema=False) if self._is_csv else pl.read_parquet(stream)
            if len(frame) != len(self._experiment) or frame["sweep"][0] != self._experiment.fingerprint:
                raise self._foreign(self._path)
            if not np.array_equal(frame["seed"].cast(pl.Int64), np.resize(self._experiment.seeds, len(frame))):
                raise self._foreign(self._path)
            columns = self._experiment.kept.blank(len(frame))
            columns["endings"][:] = frame["outcome"].cast(pl.Enum(OUTCOMES)).to_physical().to_numpy()
            columns["epochs"][:] = frame["epochs"].cast(pl.Int64).to_numpy()
            for result, names in column_names(self._experiment.kept).items():
                kind = pl.Float32 if columns[result].dtype == np.float32 else pl.Float64
                columns[result].reshape(len(frame), -1)[:] = frame.select(names).cast(kind).to_numpy()
            return columns
        except pl.exceptions.PolarsError, OSError:
            raise self._foreign(self._path) from None

    def start(self) -> None:
        """Make the folder, or check that the one there belongs to this sweep."""
        try:
            self._folder.mkdir(exist_ok=True)
        except OSError as error:
            raise NetlingError(f"Cannot make {self._folder}: {error.strerror}. Choose another output.") from None
        if any(not file.name.startswith(self._experiment.fingerprint) for file in self._folder.glob("sweep-*")):
            raise self._foreign(self._folder)

    def read(self, chunk: Chunk) -> Columns | None:
        if not self._file(chunk).exists():
            return None
        try:
            with storage.reading(self._file(chunk)) as contents:
                return contents.arrays
        except NetlingError:  # it can simply be trained again
            return None

    def write(self, chunk: Chunk, columns: Columns) -> None:
        storage.write(self._file(chunk), storage.Contents("chunk", {}, columns))

    def finish(self, runs: Sweep) -> None:
        runs.save(self._path)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, chunk: Chunk) -> Path:
        return self._folder / f"{self._experiment.fingerprint}.{chunk.first}-{chunk.last}"

    @staticmethod
    def _foreign(path: Path) -> NetlingError:
        return NetlingError(
            f"{path} was made with other settings, data or version, or was edited. Choose another output, or delete it."
        )
