"""The header as a C programmer meets it."""

import re

import numpy as np
import pytest

import netling as nl
from netling.core.model import Slot
from netling.export import export, to_bytes
from netling.export.weights import weight_table, weights_of
from netling.tables.features import blocks as features

AWKWARD = (
    'a<b & "c"',
    "$x_1$",
    "*/ x",
    "/* y",
    "größe",
    "=1+1",
    "what??/",
    "back\\",
    "a\nb",
    "重さ",
    "\u202e",
    "",
    "%s",
)
LANGUAGES = [("gcc", "-std=c99"), ("g++", "-std=c++11")]


@pytest.fixture
def printed(tool, tmp_path):
    def run(headers, body, language=LANGUAGES[0], others=()):
        includes = "".join(f'#include "{name}"\n' for name in headers)
        (tmp_path / "main.c").write_text(f"#include <stdio.h>\n{includes}\nint main(void) {{ {body}\nreturn 0; }}\n")
        tool(*language, "main.c", *others, "-o", "main", "-lm", cwd=tmp_path)
        return tool(str(tmp_path / "main"), cwd=tmp_path)

    return run


def test_rows_a_b_a_give_the_same_answer_twice(run_c, build):
    a, b, again = run_c(build.ensemble(classes=("x", "y", "z")), build.rows()[[0, 1, 0]], 3)
    assert a.tobytes() == again.tobytes() != b.tobytes()


@pytest.mark.parametrize("language", LANGUAGES)
def test_several_models_included_twice_and_from_two_files(printed, build, tmp_path, language):
    ensemble, net = build.ensemble(classes=("no", "yes"), outputs=1), nl.Network([4, 3, 1], "silu", seed=0)
    export(ensemble, tmp_path / "mix.h"), export(net, tmp_path / "2-temp.h"), export(ensemble, tmp_path / "unused.h")
    (tmp_path / "other.c").write_text(
        '#include "mix.h"\nvoid other(const float *x, float *y);\n'
        "void other(const float *x, float *y) { mix_predict(x, y); }\n"
    )
    body = """void other(const float *, float *); float x[MIX_INPUTS] = {3000, 1, 2, 3}, y[5];
        mix_predict(x, y); other(x, y + 2); model_2_temp_predict(x, y + 4);
        for (int i = 0; i < 5; i++) printf("%.9g ", (double)y[i]);"""
    found = printed(["mix.h", "2-temp.h", "mix.h", "unused.h"], body, language, ["other.c"])
    row = np.array([[3000.0, 1, 2, 3]])
    expected = np.hstack([ensemble.answer(row), ensemble.answer(row), net.predict(row)])[0]
    assert np.array(found.split(), float) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("classes", [("<=50K", ">50K"), (">50K", "<=50K")])
def test_named_constants_fill_a_row_and_name_its_classes(printed, build, tmp_path, classes):
    model = build.ensemble(classes=classes)
    export(model, tmp_path / "mix.h")
    body = """float x[MIX_INPUTS], y[MIX_OUTPUTS];
        x[MIX_SLOT_MASS] = 5000; x[MIX_SLOT_ISLAND] = MIX_CATEGORY_ISLAND_DREAM;
        x[MIX_SLOT_DAY] = 29.25f; x[MIX_SLOT_DEPTH] = NAN;
        mix_predict(x, y); printf("%s %f", mix_class_name(MIX_CLASS_GT_50K), (double)y[MIX_CLASS_GT_50K]);"""
    label, probability = printed(["mix.h"], body).split()
    row = np.array([[5000, "Dream", "2024-03-01 06:00", None]], object)
    assert label == ">50K"
    assert float(probability) == pytest.approx(model.predict_proba(row)[0, classes.index(">50K")], abs=1e-5)


@pytest.mark.parametrize("language", LANGUAGES)
def test_awkward_names_stay_text(printed, build, tmp_path, language):
    labels = (*AWKWARD, "0", "007", "-1", "1", "a", "A", "A_17")
    slots = [Slot(name, high=1) for name in AWKWARD] + [
        Slot("k", "category", categories=(*labels, "b c")),
        Slot("k b", "category", categories=("c",)),
    ]
    export(build.plain(slots, classes=labels, targets=("*/ #error",)), tmp_path / "größe ??.h")
    body = 'for (int i = -1; i <= GROSSE_OUTPUTS; i++) printf("%s|", grosse_class_name(i));'
    (tmp_path / "größe ??.h").rename(tmp_path / "renamed.h")
    assert printed(["renamed.h"], body, language).split("|") == ["", *labels, "", ""]
    text = (tmp_path / "renamed.h").read_text(encoding="ascii")
    assert r'/* "gr\xf6\xdfe": 0 to 1 */' in text
    names = re.findall(r"#define (\w+)", text)
    assert len(names) == len(set(names)) == 3 + len(slots) + 2 * len(labels) + 2


def test_two_models_of_one_name_cannot_stand_in_for_each_other():
    guards = {re.search(rb"#ifndef (\w+)", to_bytes(nl.Network([2, 1], seed=seed), "c", "mix"))[1] for seed in (0, 1)}
    assert len(guards) == 2


def test_fast_math_cannot_silently_hide_gaps(tool, build, tmp_path):
    export(build.plain(), tmp_path / "mix.h")
    (tmp_path / "use.c").write_text('#include "mix.h"\n')
    tool("gcc", "-ffast-math", "-DMIX_NEVER_MISSING", "-c", "use.c", cwd=tmp_path)
    with pytest.raises(AssertionError, match="hides missing inputs"):
        tool("gcc", "-ffast-math", "-c", "use.c", cwd=tmp_path)


def test_weights_are_written_exactly_whatever_numpy_prints(run_c):
    net = nl.Network([6, 1], output="linear", seed=0)
    net.parameters = [1 / 3, 1e-30, 3e38, 16_777_216, -0.1, 1e-5, 0]
    with np.printoptions(precision=2, legacy="1.13"):
        assert np.array_equal(run_c(net, np.eye(6), 1), net.weights[0])


def test_size_follows_features_and_not_slots_times_features(build, tmp_path):
    slots = [Slot(f"x{at}", high=1) for at in range(200)]
    random = np.random.default_rng(0)
    ramps = features.Ramps(random.integers(200, size=600), random.random(600), random.random(600), np.full(600, 0.5))
    one, many = (build.model([[ramps]], slots, nets=nets, hidden=(2,)) for nets in (1, 12))
    sizes = export(one, tmp_path / "one.h").sizes
    assert sizes.tables == 4 * one.members[0].state.parameters.size + 600 * (1 + 4 + 4)
    assert export(many, tmp_path / "many.h").sizes.stack <= sizes.stack + 8


@pytest.mark.parametrize("kind", ["net", "ensemble"])
def test_stated_sizes_are_close_to_the_linkers(linked_sizes, build, tmp_path, kind):
    model = nl.Network([3, 8, 8, 3], "tanh", "softmax", seed=0) if kind == "net" else build.ensemble()
    export(model, tmp_path / "mix.h")
    stated, (flash, stack) = (tmp_path / "mix.h").read_text(), linked_sizes(tmp_path / "mix.h")
    assert int(re.search(r"Flash: about (\d+)", stated)[1]) == pytest.approx(flash, rel=0.1)
    assert stack <= int(re.search(r"Stack: about (\d+)", stated)[1]) <= stack + 200


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_weights_that_are_whole_numbers_are_stored_as_such(run_c, build, tmp_path, dtype):
    lookup = features.TargetEncoding([1], [0], [15], np.arange(-8, 8) / 32)
    model, rows = build.model([[features.Plain(range(4)), lookup]], hidden=(30,)), build.rows()
    state = model.members[0].state
    state.parameters += np.random.default_rng(0).normal(0, 0.1, state.parameters.size).astype(np.float32)
    before = export(model, tmp_path / "floats.h").sizes.tables
    for weights in state.architecture.split(state.parameters)[0]:
        weights[:] = weights_of(weight_table(weights, dtype))
    size = np.dtype(dtype).itemsize
    saved = 6 * 30 * (4 - size) - 31 * size  # each unit has gained a shift
    assert before - export(model, tmp_path / "whole.h").sizes.tables == saved
    assert run_c(model, rows, 1) == pytest.approx(model.answer(rows), abs=1e-5)
