"""How files say that a value is missing."""

_SPREADSHEET_ERRORS = ("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")

# Among words, case matters and the list is short: "Na" is sodium, and "None" and "-" are often answers.
AMONG_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS}
)

# Among numbers and dates these can mean nothing else, in any letter case.
AMONG_VALUES = frozenset(
    {mark.lower() for mark in AMONG_WORDS}
    | {"none", "nil", "missing", "n.a.", "nat", "-nan", "-", "--", "---", "–", "—", ".", "..", "..."}
)
