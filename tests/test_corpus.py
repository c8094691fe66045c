"""Files that people really have."""

import os

from support import batch, codecs, corpus, tap

os.environ["HDF5_PLUGIN_PRELOAD"] = "::"  # no plugins

# Counts that leave out what the corpus's table takes for data: the sides of an empty MATLAB array,
# and netCDF's default fill.
COUNTS = {
    "array.mat:/empty": "0",
    "alanine_dipeptide_legacy.nc:/online_analysis/free_energy_history": "4",
}


def same(got, expected):
    if expected == "-" or got is None:
        return expected == "-" and got is None
    if expected.lstrip("-").isdigit():
        return got == int(expected)
    return float(got) == float(expected) or got == expected == "nan"


def check(row, way):
    os.chdir(corpus.path(row["file"]).parent)
    operand = f"{os.path.basename(row['file'])}:{row['dataset']}"
    record, message = batch.attempt("stats", "--raw", operand, way=way)
    if row["expect"] == "refuse":
        assert message and os.path.basename(row["file"]) in message, row
        return
    if row["expect"] == "plugin" and message:
        codecs.need(row["features"].split("plugin:")[1].split(",")[0])
    assert record, message
    raw, usual = (batch.run("sum", operand, *flag, way=way)["result"] for flag in (["--raw"], []))
    conventions = row["cf_count"] != "-"
    pairs = [(record["result"][key], row["raw_" + key]) for key in ("sum", "min", "max")]
    pairs += [(record["result"][key], row[key]) for key in ("count", "nan_count")]
    pairs += [(raw["count"], row["count"]), (raw["sum"], row["raw_sum"])]
    pairs += [(usual["count"], COUNTS.get(operand) or row["cf_count" if conventions else "count"])]
    pairs += [(usual["sum"], row["cf_sum" if conventions else "raw_sum"])]
    assert all(same(*pair) for pair in pairs), f"{operand} on {way}: {pairs}"


@tap.each([1, 3, 8])
def every_row(ranks):
    """every dataset of the corpus gives its sum, counts and extremes on {0} ranks"""
    for way in batch.ways():
        for row in corpus.rows() if way.ranks == ranks and not way.simd else []:
            check(row, way)


@tap.test
def default_fill():
    """the cells of a real netCDF file that hold the default fill are missing"""
    path = corpus.path("openmmtools/alanine_dipeptide_legacy.nc")
    result = batch.run("sum", f"{path}:/online_analysis/f_k_history")["result"]
    tap.equal(result, {"count": 40, "missing": 20, "sum": 25.333333333333332})


tap.main()
