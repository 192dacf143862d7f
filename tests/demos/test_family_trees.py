import numpy as np
import pytest

import netling as nl
from netling import demos
from netling.datasets import PEOPLE
from netling.demos import family_trees


def test_the_net_is_block_diagonal_and_fits_its_questions(monkeypatch):
    monkeypatch.setattr(family_trees, "SEEDS", 5)
    transcript = demos.run("family-trees")
    first, facts = transcript.trial.net.weights[0], transcript.facts
    assert not first[:24, 6:].any()
    assert not first[24:, :6].any()
    assert first[:24, :6].all()
    assert facts["fitted"].count(100) >= 3
    X, y = nl.datasets.family_trees()
    right = (np.abs(transcript.trial.net.predict(X) - y) < 0.5).all(axis=1)
    assert right[family_trees.held_out(facts["seed"])].sum() == facts["held_out_correct"][facts["seed"]]
    drawn = dict(transcript.pictures())["-codes.png"].axes[0]
    np.testing.assert_array_equal(drawn.images[0].get_array(), first[:24, :6].T)
    assert tuple(label.get_text() for label in drawn.get_xticklabels()) == PEOPLE


def test_held_out_answers_play_no_part_in_training(monkeypatch):
    procedure = family_trees.PROCEDURE.with_options(demos.Options(epochs=20))
    before = family_trees.learn(procedure, 3).net.parameters
    unseen = family_trees.held_out(3)
    assert unseen.sum() == 4
    monkeypatch.setattr(family_trees, "Y", np.where(unseen[:, None], 1 - family_trees.Y, family_trees.Y))
    np.testing.assert_array_equal(family_trees.learn(procedure, 3).net.parameters, before)


@pytest.mark.parametrize("options", [demos.Options(hidden=()), demos.Options(rule="auto")])
def test_options_that_undo_the_blocks_are_refused(options):
    with pytest.raises(nl.NetlingError, match=r"first (hidden )?layer"):
        demos.run("family-trees", options)
