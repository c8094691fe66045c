"""Public files with known answers. They are not part of the project."""

import csv
import os
from pathlib import Path

from .launch import SOURCE
from .tap import Skip

FOLDER = Path(os.environ.get("CUDIST_CORPUS", SOURCE.parent / "shared/corpus")).resolve()


def path(name):
    if not (FOLDER / name).exists():
        raise Skip("no corpus; name its folder in CUDIST_CORPUS")
    return FOLDER / name


def rows():
    with open(path("expected.tsv"), newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))
