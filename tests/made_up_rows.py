"""Rows of made-up tables, for the tests of the reader of files."""

import csv
import io


def lines(pattern, count):
    """Rows with a running number n, a date d, two measurements a and b, and two categories c and k."""
    return "".join(
        pattern.format(
            n=n,
            d=f"2021-{n // 28 % 12 + 1:02}-{n % 28 + 1:02}",
            a=f"{n * 37 % 101 / 4 + 0.25:.2f}",
            b=f"{n * 53 % 89 / 2 + 0.5:.1f}",
            c=("yes", "no")[n % 2],
            k=("oak", "elm", "ash")[n % 3],
        )
        + "\n"
        for n in range(count)
    )


def as_text(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()
