import contextlib
import io
import signal

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import netling as nl
from netling.cli import app
from netling.console import uninterrupted
from netling.export import export


def printed(make, encoding):
    """What `print(make())` leaves in a file that standard output is redirected to."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="\n", write_through=True)
    with contextlib.redirect_stdout(stream):
        print(make())
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "cp932", "ascii"])
@pytest.mark.parametrize("options", [{}, {"output": "softmax", "loss": "cross_entropy"}])
def test_the_projects_own_symbols_are_spelled_out(encoding, options):
    X, y = nl.datasets.encoder(10)
    net = nl.Network([10, 9, 10], seed=0, **options)
    texts = [
        lambda: net.explain(X[0], y[0]),
        lambda: net.train(X, y, epochs=5),
        lambda: net.train(X, y, nl.GradientDescent(1e9), epochs=5).advice,
        lambda: nl.solve([2, 2, 1], *nl.datasets.xor(), seed=0),
        lambda: nl.sweep([10, 2, 10], X, y, seeds=2, epochs=2, margin=0.5, test=(X, y)),
    ]
    for text in texts:
        assert "\\" not in printed(text, encoding)


def test_only_what_the_encoding_lacks_is_changed():
    def explain():
        return nl.Network([2, 1], seed=0).explain([0, 1], 1)

    assert "δ = (y − t) × f'(z), then ∂E/∂w" in printed(explain, "utf-8")
    assert "delta = (y - t) × f'(z), then dE/dw" in printed(explain, "cp1252")


def test_users_names_are_escaped_where_they_cannot_be_shown(tmp_path):
    frame = pd.DataFrame({"温度": np.arange(30.0), "Größe": np.arange(30.0) % 7})
    model = nl.Regressor(random_state=0).fit(frame, pd.Series(np.arange(30.0), name="温度2"))
    with pytest.raises(nl.NetlingError) as refused:
        model.predict(frame[["Größe"]])
    for text in (refused.value, export(model, tmp_path / "model.h"), model.model_):
        assert "\\u6e29\\u5ea6" in printed(lambda text=text: text, "cp1252")
        assert "温度" in printed(lambda text=text: text, "utf-8")


def test_the_command_copes_with_a_narrow_encoding_and_a_notebooks_backend(python, tmp_path):
    command = "from netling.cli import main; main()"
    assert "0 to N - 1" in " ".join(python(command, "sweep", "--help", PYTHONIOENCODING="cp1252").stdout.split())
    python(command, "demo", "colors", "--out", tmp_path, MPLBACKEND="notebook_only")
    assert (tmp_path / "colors-surface.png").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c_is_held_back_to_the_end_of_the_block():
    steps = []
    before = signal.signal(signal.SIGINT, lambda *_: steps.append("interrupted"))
    try:
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
            steps.append("finished")
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)
    assert steps == ["finished", "interrupted", "interrupted"]


def test_the_list_of_commands_has_whole_sentences():
    listed = CliRunner().invoke(app, ["--help"]).output.partition("Commands:")[2]
    assert "..." not in listed
    assert "rows that it has not seen." in " ".join(listed.split())
