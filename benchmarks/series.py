"""How well the score that `netling train` prints for a series foretells later rows, and how many its intervals hold.

python benchmarks/series.py FOLDER

The folder has UCI's AirQualityUCI_semicolon.csv and SeoulBikeData.csv as they were published. The first rows of each
are trained on, and the rest evaluated.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import figure, print_header, print_row

REFERENCES = ["CO(GT)", "NMHC(GT)", "C6H6(GT)", "NOx(GT)", "NO2(GT)"]


def from_sensors(target, *unused):
    others = [f"--ignore={name}" for name in (*REFERENCES, *unused) if name != target]
    return "AirQualityUCI_semicolon.csv", 7000, target, ["--missing=-200", *others]


SERIES = {
    "CO": from_sensors("CO(GT)"),
    "NOx": from_sensors("NOx(GT)"),
    "NOx, without date and hour": from_sensors("NOx(GT)", "Date", "Time"),
    "Bikes": ("SeoulBikeData.csv", 7296, "Rented Bike Count", []),
}


def netling(*arguments):
    command = [sys.executable, "-m", "netling", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main(folder, scratch):
    past, later, model = (scratch / name for name in ("past.csv", "later.csv", "model"))
    print_header(["Target", "Split", "Printed error", "On later rows", "Ratio", "Later rows in 90% intervals"])
    for title, (name, rows, target, options) in SERIES.items():
        header, *lines = (folder / name).read_bytes().splitlines(keepends=True)
        past.write_bytes(b"".join([header, *lines[:rows]]))
        later.write_bytes(b"".join([header, *lines[rows:]]))
        for split in ([], ["--split=random"]):
            trained = netling("train", past, "--target", target, "-o", model, "--threads=1", *options, *split)
            found = netling("evaluate", model, later)
            printed, real = trained["score"]["rmse"], found["score"]["rmse"]
            figures = (figure(printed), figure(real), f"{printed / real:.2f}", f"{found['interval']['covered']:.0%}")
            print_row([title, trained["split"], *figures])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
