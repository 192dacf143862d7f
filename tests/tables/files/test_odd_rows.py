"""A row that could be data is kept, or refused by its line."""

import random

import pytest
from made_up_rows import as_text, lines

from netling.errors import NetlingError


def test_cases_on_alternate_lines_are_refused(refusal):
    assert "cells where the table has" in refusal("9 2 1\n" + lines("{a} {b}\n{a}", 9))


@pytest.mark.parametrize("count", [2, 30])
@pytest.mark.parametrize("place", ["first", "last"])
@pytest.mark.parametrize(
    ("row", "odd"),
    [
        ("{a},{b},{k}", odd)
        for odd in ("oops,2,oak", "oops,oops,oak", "1,oops,fir", ",,fir", ",2,", "?,?,?", "1,2", "1,2,oak,4", "1.5 m,,")
    ]
    + [("P{n},{a},{b}", odd) for odd in ("Al,absent,absent", "Al,absent,", "Al,,", "Max,1,2", "Al,Jr,1,2", "Al,1")]
    + [("{a},{b},{n}", odd) for odd in ("ERR,ERR,ERR", "1,2,3", "oops,oops,3", "7")]
    + [("{k},{c},{c}", odd) for odd in ("fir,maybe,never", "fir,,", "oak,yes", "Tree of heaven,not at all,never")]
    + [("{k},{c},{a}", odd) for odd in ("fir,never,NA", "fir,never,", "g,m,", "Tree of heaven,not at all,")]
    + [("P{n},{a},{b}", odd) for odd in ("P99,ND,BDL", "Saint Vincent and the Grenadines,,", "Average,900,900")]
    + [("P{n},{a},{b}", odd) for odd in ("Al,absent,sick", "Al,did not come,was off sick", "Total Recall,5,7")]
    + [("{k},{a},{b}", odd) for odd in ("oak,absent,sick", "fir,absent,sick")],
)
def test_an_odd_row_at_either_end_is_kept_or_refused_by_its_line(read, row, odd, place, count):
    parts = [odd + "\n", lines(row, count)]
    line = 2 if place == "first" else count + 2
    try:
        outcome = read("x,y,z\n" + "".join(parts if place == "first" else parts[::-1])).lines.to_list()
    except NetlingError as error:
        outcome = str(error)
    assert outcome == list(range(2, count + 3)) or f"line {line}" in outcome


@pytest.mark.parametrize("between", ["\nAl,absent,sick\n", "Zed,,\nAl,absent,sick\n", "\nlog, restarted\nboot, done\n"])
@pytest.mark.parametrize("counts", [(20, 10), (10, 90), (300, 30)])
def test_odd_rows_amid_the_data_cost_no_rows(refusal, between, counts):
    before, after = (lines("P{n},{a},{b}", count) for count in counts)
    assert "--data-lines" in refusal("name,a,b\n" + before + between + after)


ORDINARY = {
    "a mean by chance": "film,year,stars\nJaws,1979,8.5\nHeat,1995,8.3\nBig,1988,8.4\nMean Girls,1987,8.4\nUp,2009,8\n",
    "a sum by chance": "film,year,gross\nAlien,1979,10\nHeat,1995,20\nTotal Recall,1990,30\nUp,2009,83\n",
    "a firm": "firm,staff,sales,profit\nBP,70,200,11\nENI,30,90,5\nTotal,101,180,16\nShell,90,300,20\n",
    "a town near the others": "town,lat,lon\nChester,39.85,-75.36\nDarby,39.92,-75.26\nMedia,39.92,-75.39\n",
    "a middling year": "channel,year,spend\nTV,2020,5\nRadio,2021,9\nPrint,2022,3\nMedia,2021,77\n",
    "empty cases of known kinds": "kind,a,b\n" + ("oak,,\n" + lines("{k},{a},{b}", 5)) * 2,
    "empty cases with ids": "id,a,b\nP100,,\n" + lines("P{n},{a},{b}", 9) + "P200,,\n" + lines("Q{n},{a},{b}", 9),
    "an empty case after a gap": "name,a,b\nAl,1,2\nBo,3,4\nCy,5,6\n\nMary Ann,,\nEd,7,8\nFay,9,1\n",
    "an empty case at the end": "id,a,b\n" + lines("P{n},{a},{b}", 5) + "\nP77,,\n",
    "a word without its meaning": "word,meaning\ncat,Katze\ndog,Hund\ncow,Kuh\n\nemu,\nfox,Fuchs\nowl,Eule\n",
    "three reviews": "review,mood\nGood to see,pos\nIt was a long film,\nThe plot is very slow,meh\n",
    "a semicolon in a sentence": "review\nIt was long; too long\nNot for me\n",
    "a sentence that opens with a number": "review,mood\n16 went in,glad\nIt was slow and long again,\n",
    "sentences with gaps below": "good,bad\nThe plot was good and the cast too,It is far too long\n,Slow in parts\n",
    "sentences with gaps above": "good,bad\nWe laughed.,price again\nThe plot was fine.,\nall of it,It is very long.\n",
    "hardly a whole row": "score,review\n51.01,\n98.08,\n,slow\n,no\n21.73,\n83.65,\n22.06,fine\n",
    "a mean among skewed numbers": "mood,a\nglad,1471\nsad,1059\nmean streak,2\ncalm,32\nshy,17\nMean,9\n",
    "a mean beside a sentence": "mood,review,a\nglad,Fine,89.5\nsad,,7.5\naverage,It was not bad,48.5\nMax,Slow,22\n",
    "a letter among numbered classes": "coat,class\n,U\n,3\n" + "oak,U\n,3\nelm,2\n,2\n" * 4,
    "codes that hold their column's name": "area,plan,mail\narea 5,yes,no\n" + "area 4,no,yes\n" * 11,
    "units as categories": "from,to\nUSD,EUR\n" + "GBP,CHF\nJPY,CHF\nGBP,JPY\n" * 4,
    "some answers are numbers": "q,a\n"
    + lines("What is tree {n}?,It is the {n}th {k}", 10)
    + lines("How many are {n}?,{n}", 4)
    + lines("Who felled {n}?,Some body from {d}", 10),
    "a sentence without its score": "review,score\n"
    + lines("The {k} was good on {d},{n}", 4)
    + "It was not,\n"
    + lines("The {k} was bad on {d},{n}", 40)
    + "I would not buy it again,\n",
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_table_keeps_every_row(read, kind):
    assert read(ORDINARY[kind]).frame.height == len(ORDINARY[kind].replace("\n\n", "\n").splitlines()) - 1


def test_tables_of_free_text_keep_every_row(read):
    words = ["the", "good", "film", "was", "not", "very", "long", "and", "slow", "plot"]
    for seed in range(60):
        chance = random.Random(seed)

        def sentence(chance=chance):
            return " ".join(chance.choices(words, k=chance.choice([3, 5, 9]))) + chance.choice(["", ".", "?"])

        count = chance.choice([3, 8, 20, 60])
        share = chance.choice([0, 0.3]) if count > 8 else 0
        rows = [[sentence(), chance.randrange(99) if chance.random() < share else sentence()] for _ in range(count)]
        frame = read(as_text([["question", "answer"], *rows], ","), categorical="answer").frame
        assert (frame.columns, frame.height) == (["question", "answer"], count), seed


def test_a_row_that_may_be_headings_is_refused_with_the_option(read, refusal):
    text = "name,a,b\nAl,absent,sick\n" + lines("P{n},{a},{b}", 9)
    assert "leave it out with --data-lines" in refusal(text)
    assert read(text, data_lines="3-").frame.columns == ["name", "a", "b"]
    assert read(text, missing=("absent", "sick")).frame.height == 10


def test_given_lines_are_data_whatever_they_look_like(read):
    text = "what,a\nsome text,more text\nx,1\ny,2\nTotal,3\n"
    assert read(text, data_lines="3-5").frame.rows() == [("x", 1), ("y", 2), ("Total", 3)]
    assert read(text, data_lines="3-4", header=False).frame.columns == ["column_1", "column_2"]
    assert read(text, header_line=2, data_lines="4-4").frame.to_dicts() == [{"some text": "y", "more text": 2}]
