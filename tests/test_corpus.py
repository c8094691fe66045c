"""Files that people really have."""

import os

from support import batch, corpus, tap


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
        name = row["features"].split("plugin:")[1].split(",")[0]
        assert name in message.lower() and "HDF5_PLUGIN_PATH" in message, message
        return
    assert record, message
    raw, usual = (batch.run("sum", operand, *flag, way=way)["result"] for flag in (["--raw"], []))
    conventions = row["cf_count"] != "-"
    pairs = [(record["result"][key], row["raw_" + key]) for key in ("sum", "min", "max")]
    pairs += [(record["result"][key], row[key]) for key in ("count", "nan_count")]
    pairs += [(raw["count"], row["count"]), (raw["sum"], row["raw_sum"])]
    pairs += [(usual["count"], row["cf_count" if conventions else "count"])]
    pairs += [(usual["sum"], row["cf_sum" if conventions else "raw_sum"])]
    assert all(same(*pair) for pair in pairs), f"{operand} on {way}: {pairs}"


@tap.each([1, 3])
def every_row(ranks):
    """every dataset of the corpus gives its sum, counts and extremes on {0} ranks"""
    for way in batch.ways():
        for row in corpus.rows() if way.ranks == ranks and not way.simd else []:
            check(row, way)


tap.main()
