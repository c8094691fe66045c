"""compare of two whole files: links, attributes, and types other than plain numbers."""

import copy
import os
import shutil

import h5py
import numpy as np
from support import batch, launch, netcdf, samples, tap
from support.samples import pick

THREE = batch.Way(ranks=3)
PARTICLE = np.dtype(
    [("id", "i4"), ("at", "f8", (3,)), ("tag", "S4"), ("spin", [("up", "i1"), ("down", "f4")])]
)


def objects(items, dtype):
    array = np.empty(len(items), dtype)
    for index, item in enumerate(items):
        array[index] = item
    return array


def particles(numbers):
    return np.array(
        [(n % 2, [0, n // 2 % 2, 0], "ab"[n // 4 % 2], (0, n // 8)) for n in numbers], PARTICLE
    )


# Each turns an array of small whole numbers into a type. Only equal numbers give equal items.
KINDS = {
    "integers": lambda n: n.astype(">i2"),
    "floats": lambda n: 1 + n * 2.0**-52,
    "long doubles": lambda n: 1 + n.astype(np.longdouble) * np.finfo(np.longdouble).eps,
    "complex numbers": lambda n: n % 2 + 1j * (n // 2),
    "fixed strings": lambda n: n.astype("S5"),
    "strings": lambda n: objects([f"step {i}" for i in n], h5py.string_dtype()),
    "lists": lambda n: objects(
        [np.append(np.zeros(i % 2), i // 2) for i in n], h5py.vlen_dtype("f8")
    ),
    "compounds": particles,
    "enumerations": lambda n: n.astype(h5py.enum_dtype({f"c{i}": i for i in range(16)}, "u1")),
    "opaque bytes": lambda n: n.astype("u4").view("V4"),
}


def random_values(rng):
    return {"kind": pick(rng, list(KINDS)), "numbers": rng.integers(16, size=rng.integers(1, 9))}


def random_object(rng, depth):
    """A description of a group or a dataset, and of the link that leads to it."""
    made = {"attrs": {f"a{i}": random_values(rng) for i in range(rng.integers(3))}}
    made["link"] = pick(rng, ["hard", "hard", "soft", "external"])
    if depth == 0 or (depth < 3 and rng.random() < 0.3):
        members = range(rng.integers(depth == 0, 5))
        return {**made, "members": {f"m{i}": random_object(rng, depth + 1) for i in members}}
    return {**made, **random_values(rng), "chunked": rng.random() < 0.5}


def store(parent, name, described, folder):
    """Other files get the same names in both folders."""
    if described["link"] == "external":
        file_name = f"part{len(os.listdir(folder))}.h5"
        with h5py.File(f"{folder}/{file_name}", "w") as file:
            store(file, "inside", {**described, "link": "hard"}, folder)
        parent[name] = h5py.ExternalLink(file_name, "/inside")
    elif described["link"] == "soft":
        store(parent, f"{name}_target", {**described, "link": "hard"}, folder)
        parent[name] = h5py.SoftLink(f"{name}_target")
    elif "members" in described:
        fill(parent.create_group(name), described, folder)
    else:
        data = KINDS[described["kind"]](described["numbers"])
        fill(
            parent.create_dataset(name, data=data, chunks=described["chunked"] or None),
            described,
            folder,
        )


def fill(made, described, folder):
    for name, values in described["attrs"].items():
        made.attrs.create(name, KINDS[values["kind"]](values["numbers"]))
    for name, member in described.get("members", {}).items():
        store(made, name, member, folder)


def save(folder, root):
    shutil.rmtree(folder, ignore_errors=True)
    os.mkdir(folder)
    with h5py.File(f"{folder}/f.h5", "w") as file:
        fill(file, root, folder)
        file["always"] = 1
    return f"{folder}/f.h5"


def everything_in(described):
    yield described
    for inner in [*described.get("attrs", {}).values(), *described.get("members", {}).values()]:
        yield from everything_in(inner)


def change_one_thing(rng, root):
    """Says what it has done."""
    chosen = pick(rng, list(everything_in(root)))
    if "numbers" in chosen and rng.random() < 0.7:
        chosen["numbers"][rng.integers(len(chosen["numbers"]))] ^= 1 << rng.integers(4)
        return f"one of some {chosen['kind']} changed"
    if "numbers" in chosen and rng.random() < 0.5 or "attrs" not in chosen:
        chosen["numbers"] = np.append(chosen["numbers"], 0)
        return f"some {chosen['kind']} got one more"
    key = pick(rng, [key for key in ("attrs", "members") if key in chosen])
    if chosen[key] and rng.random() < 0.6:
        taken = chosen[key].pop(pick(rng, list(chosen[key])))
        chosen[key].update({"renamed": taken} if rng.random() < 0.5 else {})
        return f"one of the {key} was removed or renamed"
    chosen[key]["new"] = random_values(rng) if key == "attrs" else random_object(rng, 2)
    return f"one of the {key} was added"


def pairs_of_files(count):
    for rng in samples.rounds(count):
        root = random_object(rng, 0)
        changed = copy.deepcopy(root)
        what = change_one_thing(rng, changed)
        yield (
            save("a", root),
            save("same", root),
            save("b", changed),
            what,
            batch.some_ways(rng)[-1],
        )


@tap.test
def any_change():
    """one change anywhere in a random file is found, and a second writing of it is equal"""
    for first, same, changed, what, way in pairs_of_files(150):
        assert batch.compare(first, same, way=way)["result"]["equal"], what
        assert not batch.compare(first, changed, way=way)["result"]["equal"], what


@tap.test
def with_h5diff():
    """whenever h5diff finds such a change, compare does"""
    if not shutil.which("h5diff"):
        raise tap.Skip("h5diff is not installed")
    found = 0
    for first, _, changed, what, way in pairs_of_files(151):
        if launch.execute(["h5diff", "--follow-symlinks", first, changed]).returncode == 1:
            found += 1
            assert not batch.compare(changed, first, way=way)["result"]["equal"], what
    assert found > 0


def differences(*words):
    record = batch.compare(*words, way=THREE)
    found = {
        e["dataset"]: e.get("reason", e["first_at"]) for e in record["datasets"] if not e["equal"]
    }
    return {**found, **{entry["object"]: entry["reason"] for entry in record["metadata"]}}


def two_files():
    for side, name in enumerate(["a.h5", "b.h5"]):
        with h5py.File(name, "w") as file:
            file["x"] = [1.0, 2]
            yield side, file


@tap.test
def stored_otherwise():
    """texts, numbers and names are equal however they are stored"""
    for side, file in two_files():
        file["text"] = np.array(["ab", ""], h5py.string_dtype() if side else "S7")
        file["rows"] = np.array([([1, 2],)], [("p", ">i2" if side else "f8", (2,))])
        names = {"red": 1, "green": 0} if side else {"red": 0, "green": 1}
        file["colour"] = np.array([names["red"]], h5py.enum_dtype(names, "i1"))
        file.attrs["step"] = np.int8([3]) if side else 3.0
        file.attrs.update(history=f"written by {side}", source=f"model {side}")
        file["x"].attrs.update(units=["m/s", "m s-1"][side], _FillValue=-side - 1.0)
    tap.equal(differences("a.h5", "b.h5"), {})
    tap.equal(differences("a.h5", "b.h5", "--raw"), {"/x@_FillValue": "-1.0 against -2.0"})


@tap.test
def meant_otherwise():
    """equal bytes that mean something else differ"""
    for side, file in two_files():
        names = {"red": 1, "green": 0} if side else {"red": 0, "green": 1}
        file["colour"] = np.array([0], h5py.enum_dtype(names, "i1"))
        file["y"], file["z"] = [0], [0]
        file["pointer"] = file["yz"[side]].ref
        file["part"] = file["x"].regionref[side : side + 1]
        file["x"].dims[0].label = ["row", "column"][side]
        file["z"].attrs.update({"units": "m"} if side else {})
        file["kind"] = np.dtype("i4" if side else "f4")
        file.create_group("thing") if side else file.create_dataset("thing", data=1)
    tap.equal(
        differences("a.h5", "b.h5"),
        {
            "/colour": [0],
            "/pointer": [],
            "/part": [],
            "/x": "the dimensions are (row) and (column)",
            "/z@units": "only in b.h5",
            "/kind": "the named types differ",
            "/thing": "a dataset against a group",
        },
    )


@tap.test
def tolerances():
    """tolerances hold for numbers in any type and in attributes"""
    for side, file in two_files():
        file["rows"] = np.array([([1, 2 + side / 100],)], [("p", "f8", (2,))])
        file.attrs["energy"] = 2 + side / 100
    tap.equal(differences("a.h5", "b.h5"), {"/rows.p": [0], "/@energy": "2.0 against 2.01"})
    tap.equal(differences("a.h5", "b.h5", "--rtol=0.01"), {})


@tap.each(
    [
        ([], "/timing/cpu /timing@host /run/log /@date /run@date"),
        (["/timing/*"], "/run/log /@date /run@date"),
        (["/timing", "log"], "/@date /run@date"),
        (["@date", "/*/cpu"], "/timing@host /run/log"),
        (["/@date"], "/timing/cpu /timing@host /run/log /run@date"),
        (["*@*"], "/timing/cpu /run/log"),
    ]
)
def excluded(case):
    """with --exclude {0[0]}, what differs is {0[1]}"""
    for side, file in two_files():
        file["timing/cpu"], file["run/log"] = side, f"run {side}"
        file["timing"].attrs["host"] = file["run"].attrs["date"] = file.attrs["date"] = side
    found = differences("a.h5", "b.h5", *(f"--exclude={pattern}" for pattern in case[0]))
    tap.equal(set(found), set(case[1].split()))


@tap.test
def unreadable():
    """what cannot be read, and a comparison of nothing, are errors; a cycle of links ends"""
    for _, file in two_files():
        file["gone"] = h5py.ExternalLink("absent.h5", "/x")
        file["g/up"], file["g/self"] = h5py.SoftLink("/"), h5py.ExternalLink(file.filename, "/g")
    batch.fails(1, ["/gone", "absent.h5", "--exclude"], "compare", "a.h5", "b.h5", way=THREE)
    tap.equal(batch.compare("a.h5", "b.h5", "--exclude=/gone")["result"]["count"], 2)
    batch.fails(1, ["no elements"], "compare", "a.h5", "b.h5", "--exclude=*", way=THREE)
    batch.fails(2, ["--exclude"], "compare", "a.h5:x", "b.h5:x", "--exclude=x")


@tap.test
def coordinates():
    """a field on reversed latitudes is equal, and the latitudes themselves differ"""
    for name, order in (("a.nc", 1), ("b.nc", -1)):
        netcdf.write(name, {"lat": ("lat", [0, 10][::order]), "t": ("lat", [1, np.nan][::order])})
    tap.equal(differences("a.nc", "b.nc"), {"/lat": [0]})
    tap.equal(differences("a.nc", "b.nc", "--vars=all"), {})
    assert "1 of 2 NaN or missing on both sides" in launch.text(
        "compare", "a.nc", "b.nc", "--vars=t"
    )


@tap.test
def formats():
    """netCDF-3 and netCDF-4 files with the same contents are equal, characters too"""
    for name, form, last in (
        ("a.nc", "NETCDF4", "c"),
        ("b.nc", "NETCDF3_CLASSIC", "c"),
        ("c.nc", "NETCDF3_CLASSIC", "d"),
    ):
        variables = {"t": ("time n", np.ones((2, 3)), {"note": ""}), "time": netcdf.days([0, 1])}
        variables["site"] = ("n", np.array(["a", "b", last], "S1"))
        netcdf.write(name, variables, form, ["time"], {"title": "run"})
    tap.equal(differences("a.nc", "b.nc"), {})
    tap.equal(differences("a.nc", "c.nc"), {"/site": [2]})


@tap.test
def series():
    """in two series, the attributes and strings of every file are compared"""
    for side in "ab":
        for day in range(3):
            variables = {"t": ("time", [1.0]), "time": netcdf.days([day])}
            variables["log"] = ("time", [side if day == 1 else "ok"])
            netcdf.write(f"{side}{day}.nc", variables, attrs={"run": side if day == 2 else "ok"})
    found = differences("a?.nc", "b?.nc")
    tap.equal(found, {"/log": [0], "/@run": "'a' against 'b' (a2.nc against b2.nc)"})
    batch.fails(1, ["/log", "divided differently"], "compare", "a?.nc", "b[02].nc")


tap.main()
