"""Files that people really have."""

import os

import h5py
from support import batch, codecs, corpus, netcdf, tap

os.environ["HDF5_PLUGIN_PRELOAD"] = "::"  # no plugins

# Counts and sums that leave out what the corpus's table takes for data: the sides of an empty
# MATLAB array, and netCDF's default fill. Elements that are all missing have no sum.
CORRECTED = {
    "array.mat:/empty": ("0", "0"),
    "alanine_dipeptide_legacy.nc:/online_analysis/free_energy_history": ("4", None),
    "alanine_dipeptide_legacy.nc:/neighborhoods": ("0", "-"),
    "SS_AMSR2-L2B_v08_r38622-v02.0-fv01.0.nc:/l2p_flags": ("258551", str(1168989540 + 32767)),
}


def same(got, expected):
    if expected == "-" or got is None:
        return expected == "-" and got is None
    if expected.lstrip("-").isdigit():
        return got == int(expected)
    return float(got) == float(expected) or got == expected == "nan"


def is_bare_dimension(row):
    if not h5py.is_hdf5(corpus.path(row["file"])):
        return False
    with h5py.File(corpus.path(row["file"])) as file:
        return "not a netCDF variable" in str(file[row["dataset"]].attrs.get("NAME"))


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
    raw = batch.run("sum", operand, "--raw", way=way)["result"]
    usual, message = batch.attempt("sum", operand, way=way)
    conventions = row["cf_count"] != "-"
    pairs = [(record["result"][key], row["raw_" + key]) for key in ("sum", "min", "max")]
    pairs += [(record["result"][key], row[key]) for key in ("count", "nan_count")]
    pairs += [(raw["count"], row["count"]), (raw["sum"], row["raw_sum"])]
    count, total = CORRECTED.get(operand, (None, None))
    if is_bare_dimension(row):
        assert "without a variable" in message, row
    else:
        assert usual, message
        pairs += [(usual["result"]["count"], count or row["cf_count" if conventions else "count"])]
        pairs += [(usual["result"]["sum"], total or row["cf_sum" if conventions else "raw_sum"])]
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


@tap.each(
    [
        ("ec-earth/*.nc:tas", "mean", 2880, 260.1114690038893),
        ("hadgem2/*.nc:tas --overlap=first", "mean", 2112, 264.78201291055393),
        ("hadgem2/*.nc:tas --overlap=last", "mean", 2112, 264.78306461103034),
        ("glm/*.nc:flash_energy", "sum", 853, 3.433951290789227e-10),
        ("glm/*.nc:event_energy", "sum", 59797, 3.425131184289426e-10),
    ]
)
def real_series(case):
    """the {0[1]} of the real series {0[0]} is {0[3]}"""
    os.chdir(corpus.path("../series"))
    for way in batch.ways():
        result = batch.run(case[1], *case[0].split(), way=way)["result"]
        tap.equal((result["count"], result[case[1]]), case[2:], way)


@tap.test
def real_traps():
    """real files with a shared month, with dates as text, and with a seam of longitudes"""
    series = corpus.path("../series")
    batch.fails(1, ["2099-12", "--overlap"], "mean", f"{series}/hadgem2/*.nc:tas")
    record = batch.run(
        "mean", f"{series}/mpas/*.nc:timeMonthly_avg_ssh", "--by=Time.month", "--axis=Time,nCells"
    )
    tap.equal(record["labels"], [["month=1", "month=2", "month=3"]])
    batch.run("calc", "sst", f"{series}/oisst/reduced.nc", "--sel=lon=-4:4", "-o", "r.nc")
    tap.equal(netcdf.cells("r.nc", "lon"), [-4, -2, 0, 2, 4])
    path = corpus.path("xclim-testdata/tas_Amon_HadGEM2-ES_rcp85_r1i1p1_200512-203011.nc")
    tap.equal(batch.run("sum", f"{path}:tas")["result"]["sum"], 311144.14727783203)


tap.main()
