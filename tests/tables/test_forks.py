"""A process that was forked after Polars had run answers as its parent does, or refuses. It never hangs."""

import datetime as dt
import multiprocessing
import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import netling as nl
from netling.core.forks import polars_would_hang
from netling.tables.files import read_table, write_frame

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

QUICK = {"hidden": (4,), "epochs": 3, "random_state": 0}
N = np.arange(600)
COLUMNS = {
    "at": [f"2024-01-{n % 31 + 1:02} 18:{n % 60:02}" for n in N],
    "day": [f"{n % 31 + 1:02}.01.2024" for n in N],
    "price": [f"${n % 9}.50" for n in N],
    "kind": ["a", "b", None] * 200,
    "size": (N / 7).tolist(),
}


def in_fork(work):
    """The result of `work` or its refusal, from a daemon like a pool's worker."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child():
        try:
            sender.send(work())
        except nl.NetlingError as error:
            sender.send(error)

    process = context.Process(target=child, daemon=True)
    with warnings.catch_warnings(action="default"):
        warnings.filterwarnings("ignore", ".*fork")
        process.start()
    sender.close()
    try:
        assert receiver.poll(240), "The child hangs."
        return receiver.recv()
    finally:
        process.kill()
        process.join()


@pytest.fixture(scope="module")
def model():
    return nl.Regressor(**QUICK).fit(pl.DataFrame(COLUMNS), N)


@pytest.mark.filterwarnings("ignore:.*new categories")
def test_a_child_predicts_from_text_in_every_container(model):
    frame = pd.DataFrame(COLUMNS | {"kind": ["a", "new", None] * 200})
    typed = pl.DataFrame(COLUMNS).with_columns(
        pl.col("kind").cast(pl.Categorical), pl.col("at").str.to_datetime(), day=dt.date(2024, 1, 9), unused=True
    )
    tables = [frame, frame[:1], frame.to_numpy(), frame.to_numpy().tolist(), pl.DataFrame(COLUMNS), typed]

    def work():
        return [model.predict(table).tolist() for table in tables]

    expected = work()
    assert in_fork(lambda: (polars_would_hang(), work())) == (True, expected)


def test_a_child_gets_refusals_and_warnings_and_may_fork_again(model):
    row = ["2024-01-31 18:30", "31.01.2024", "$3.50", "a", 1.0]

    def work():
        with pytest.raises(nl.NetlingError, match="'price' has 'much' in row 1"):
            model.predict([row, [*row[:2], "much", *row[3:]]])
        with pytest.warns(UserWarning, match="new categories"):
            model.predict([[*row[:3], "c", 1.0]])
        if not (grandchild := os.fork()):
            os._exit(int(model.predict([row])[0] != expected))
        return model.predict([row])[0], os.waitpid(grandchild, 0)[1]

    expected = model.predict([row])[0]
    assert in_fork(work) == (expected, 0)


def test_a_child_fits_the_same_model():
    X = pd.DataFrame(COLUMNS)
    y = pl.DataFrame({"u": N, "v": N % 7})
    y = pl.concat([y[:300], y[300:]], rechunk=False)  # in pieces, which Polars would join on its threads
    labels = pl.Series("label", ["p", "q"] * 300)
    held_out = pl.DataFrame(COLUMNS)

    def work():
        regressor = nl.Regressor(**QUICK).fit(X, y, validation=(held_out, y))
        classifier = nl.Classifier(**QUICK).partial_fit(X, labels, ["p", "q"]).partial_fit(X, labels)
        return regressor.model_.targets, regressor.predict(X).tolist(), classifier.predict_proba(X).tolist()

    expected = work()
    assert in_fork(work) == expected


def test_a_plain_net_takes_a_polars_frame_in_a_child():
    frame = pl.DataFrame({"a": N / 600, "b": N % 2}).select(pl.all() * 1)
    net = nl.Network([2, 2, 1], seed=0)
    expected = net.predict(frame).tolist()
    assert in_fork(lambda: net.predict(frame).tolist()) == expected


def test_what_cannot_run_is_refused_with_the_remedy(model, tmp_path):
    class Local(nl.Regressor):
        """No other process can import it."""

    def sweep(**options):
        return nl.sweep([2, 2, 1], *nl.datasets.xor(), seeds=2, epochs=2, **options)

    runs = sweep()
    frame = pl.DataFrame(COLUMNS)
    nested = frame.with_columns(kind=pl.struct("kind", "size"))
    for work in (
        lambda: read_table(b"x,y\n1,2\n"),
        lambda: write_frame(frame, tmp_path / "out.csv"),
        lambda: model.predict(frame.lazy()),
        lambda: model.predict(nested),
        lambda: Local().fit(frame, N),
        runs.to_frame,
        lambda: runs.save(tmp_path / "runs.csv"),
        lambda: sweep(out=tmp_path / "runs.parquet"),
    ):
        assert 'get_context("spawn")' in str(in_fork(work))
    assert not list(tmp_path.iterdir())


def test_an_application_that_embeds_python_is_not_started_again(model, monkeypatch, tmp_path):
    application = tmp_path / "server"
    application.write_text('#!/bin/sh\ntouch "$0.started"\n')
    application.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(application))
    refusal = in_fork(lambda: model.predict(pd.DataFrame(COLUMNS)))
    assert "server' is an application with Python built in" in str(refusal)
    assert list(tmp_path.iterdir()) == [application]


SCRIPT = """
import multiprocessing, polars
{before}
def work():
    import netling
    from netling.tables.files import read_table
    try:
        return read_table(b"x,y\\n1,2\\n").frame.item(0, 1)
    except netling.NetlingError:
        return "refused"
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(100))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's threads")
@pytest.mark.parametrize(
    ("before", "printed"), [("import netling", "2"), ("", "2"), ("polars.Series(['a']).str.len_chars()", "refused")]
)
def test_polars_is_only_lost_if_the_parent_has_used_it(before, printed):
    done = subprocess.run([sys.executable, "-c", SCRIPT.format(before=before)], capture_output=True, text=True)
    assert done.stdout.strip() == printed, done.stderr
