"""A second row of headings above columns of text, and the first cases that only look like one."""

import random

import pytest
from made_up_rows import as_text

NAMES = ["Q1", "Q2", "Q3", "Q4"]
HEADINGS = ["tree", "felled", "soil", "side"]
QUESTIONS = ["Which tree?", "Was it felled?", "What soil?", "Side"]
CHOICES = [["oak", "elm", "ash"], ["yes", "no"], ["sand", "clay", "loam"], ["north", "south"]]


def cases(count, width=4):
    chance = random.Random(0)
    return [[chance.choice(words) for words in CHOICES[:width]] for _ in range(count)]


def table(*rows):
    return as_text([NAMES[: len(rows[0])], *rows], ",")


@pytest.mark.parametrize("further", [[], [["Art?", "Gefällt?", "Boden?", "Seite"]], [["text"] * 4]])
def test_questions_are_skipped(read, workbook, further):
    rows = [QUESTIONS, *further, *cases(60)]
    for content in (table(*rows), workbook(data=[NAMES, *rows])):
        found = read(content)
        assert found.frame.rows() == [*map(tuple, cases(60))]
        assert "2, which gives units or descriptions: 'Which tree?" in " ".join(found.notes)


@pytest.mark.parametrize("count", [60, 9000])
def test_they_are_skipped_again_where_exports_were_joined(read, workbook, count):
    rows = [QUESTIONS, *cases(count), NAMES, QUESTIONS, *cases(count), NAMES]
    assert read(table(*rows)).frame.rows() == [*map(tuple, cases(count))] * 2
    assert read(workbook(data=[NAMES, *rows[:30], NAMES, *rows[:30]])).frame.height == 58


@pytest.mark.parametrize(
    "rows",
    [
        [HEADINGS[:3], *cases(40, 3)],
        [HEADINGS, *cases(8)],
        [HEADINGS, *cases(200)],
        [["fir", "partly", "chalk", "east"], *cases(200)],
        [["red fir", "not yet", "wet chalk", "far east"], *cases(200)],
        [["fir?", "partly?", "chalk", "east"], *cases(200)],
        [["Tree", "Felled"], *cases(40, 2)],
        [["unknown"] * 4, *cases(200)],
        [HEADINGS, *([tree, tree.upper(), f"{tree} wood", f"{tree}s"] for tree, *_ in cases(200))],
        [
            ["What did you like?", "What would you change?"],
            *([f"I liked the tree at {n}", f"Cut {n} of the trees down"] for n in range(20)),
        ],
    ],
)
def test_what_could_be_an_unusual_case_is_refused_with_both_remedies(read, refusal, rows):
    message = refusal(table(*rows))
    assert "line 2 could be a second row of headings" in message
    assert "If it is, use --data-lines=3-. If it is data, use --data-lines=2-." in message
    assert [read(table(*rows), data_lines=first).frame.height for first in ("3-", "2-")] == [len(rows) - 1, len(rows)]


def test_names_that_are_spelled_out_above_free_text(refusal):
    rows = [["name", "town"], ["Full name", "Home town"], *([f"Ann Lee{n}", f"New Ulm{n}"] for n in range(20))]
    assert "--data-lines=3-" in refusal(as_text(rows, ","))


def test_a_case_that_spells_out_every_name_is_not_lost(refusal):
    names = ["tree", "state", "soil", "side"]
    assert "--data-lines=2-" in refusal(as_text([names, [f"Other {name}" for name in names], *cases(200)], ","))


def test_a_model_knows_the_words_of_a_short_file(read, refusal):
    schema = read(table(*cases(60))).schema
    assert "second row of headings" in refusal(table(HEADINGS, *cases(2)), expected=schema)
    first, other = zip(*(words[:2] for words in CHOICES), strict=True)
    assert read(table(first, *[other] * 50), expected=schema).frame.height == 51


@pytest.mark.parametrize(
    "first",
    [["fir", "maybe"], ["fir", "maybe", "clay"], ["fir", "maybe", "", ""], ["fir", "maybe", "chalk", "north"]],
)
@pytest.mark.parametrize("count", [5, 200])
def test_a_first_case_with_rare_values_is_data(read, first, count):
    assert read(table(first, *cases(count, len(first)))).frame.height == count + 1


def test_a_case_is_data_if_it_comes_again_or_another_is_as_odd(read):
    for other in (HEADINGS, ["fir", "maybe", "chalk", "east"]):
        assert read(table(HEADINGS, *cases(50), other, *cases(50))).frame.height == 102


def test_random_tables_of_words_keep_their_first_row(read):
    for seed in range(60):
        chance = random.Random(seed)
        count = chance.choice([4, 12, 40, 200])
        columns = []
        for letter in "abcd":
            ranks = range(1, chance.choice([3, 6, 30]))
            weights = [rank ** -chance.choice([0, 2]) for rank in ranks]
            columns.append([f"{letter}x{rank}" for rank in chance.choices(ranks, weights, k=count)])
        rows = [*zip(*columns, strict=True)]
        assert read(table(*(sorted(rows, reverse=True) if seed % 2 else rows))).frame.height == count, seed
