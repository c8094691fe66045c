"""Valid zlib streams of every kind: zlib's own, and some that it never writes."""

import bisect
import zlib

import numpy as np

from .samples import pick

STRATEGIES = [
    zlib.Z_DEFAULT_STRATEGY,
    zlib.Z_FILTERED,
    zlib.Z_HUFFMAN_ONLY,
    zlib.Z_RLE,
    zlib.Z_FIXED,
]
FLUSHES = [zlib.Z_PARTIAL_FLUSH, zlib.Z_SYNC_FLUSH, zlib.Z_FULL_FLUSH, zlib.Z_BLOCK]
KINDS = ["zeros", "random", "near-uniform", "skewed", "periodic", "floats", "words", "mixed"]


def contents(rng, kind, size):
    if kind == "mixed":
        return b"".join(contents(rng, pick(rng, KINDS[:-1]), size // 4 + 1) for _ in range(4))[
            :size
        ]
    if kind == "words":
        words = [rng.bytes(rng.integers(1, 12)) for _ in range(200)]
        return b"".join(words[i % 200] for i in rng.zipf(1.3, size))[:size]
    values = {
        "zeros": lambda: np.zeros(size),
        "random": lambda: rng.integers(256, size=size),
        "near-uniform": lambda: rng.integers(230, size=size),
        "skewed": lambda: rng.geometric(pick(rng, [0.03, 0.5, 0.95]), size),
        "periodic": lambda: np.resize(rng.integers(256, size=rng.integers(1, 300)), size),
        "floats": lambda: np.cumsum(rng.normal(size=size)).round(1).astype("f4").view("u1")[:size],
    }
    return values[kind]().astype("u1").tobytes()


def by_zlib(rng, data, level, strategy, flushes=0):
    deflater = zlib.compressobj(
        level, zlib.DEFLATED, pick(rng, [9, 12, 15, 15]), rng.integers(1, 10), strategy
    )
    cuts, stream = [0, *sorted(rng.integers(len(data) + 1, size=flushes))], b""
    for start, end in zip(cuts, cuts[1:]):
        stream += deflater.compress(data[start:end]) + deflater.flush(pick(rng, FLUSHES))
    return stream + deflater.compress(data[cuts[-1] :]) + deflater.flush()


def _bases(first, extras):
    return [first + sum(1 << bits for bits in extras[:i]) for i in range(len(extras))]


LENGTH_EXTRAS = [0] * 8 + [bits for bits in range(1, 6) for _ in range(4)]
DISTANCE_EXTRAS = [0, 0] + [bits for bits in range(14) for _ in range(2)]
LENGTHS, DISTANCES = _bases(3, LENGTH_EXTRAS) + [258], _bases(1, DISTANCE_EXTRAS)
HEADER_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]


def _random_code(rng, symbols, longest):
    """The codewords of any tree with these leaves, as text. A lone symbol gets one bit."""
    depths, deep = [1, 1][: len(symbols)], rng.random()
    while len(depths) < len(symbols):
        open_depths = [depth for depth in depths if depth < longest]
        depth = max(open_depths) if rng.random() < deep else pick(rng, open_depths)
        depths.remove(depth)
        depths += [depth + 1] * 2
    code, number, before = {}, 0, 0
    for depth, symbol in sorted(zip(map(int, rng.permutation(depths)), sorted(symbols))):
        number <<= depth - before
        code[symbol], number, before = f"{number:0{depth}b}", number + 1, depth
    return code


def _number(value, bits):
    return f"{value:0{bits}b}"[::-1] if bits else ""


def _header(rng, literals, distances):
    """The lengths of both codes as one list, with repeats that may run from one into the other."""
    counts = max(257, max(literals) + 1), max(distances, default=0) + 1
    lengths = [
        len(code.get(i, "")) for code, n in zip((literals, distances), counts) for i in range(n)
    ]
    items, at = [], 0
    while at < len(lengths):
        run = next(
            (n for n, other in enumerate(lengths[at:]) if other != lengths[at]), len(lengths) - at
        )
        if run >= 11 and lengths[at] == 0:
            step, item = min(run, 138), (18, _number(min(run, 138) - 11, 7))
        elif run >= 3 and at > 0 and lengths[at - 1] == lengths[at]:
            step, item = min(run, 6), (16, _number(min(run, 6) - 3, 2))
        elif run >= 3 and lengths[at] == 0:
            step, item = run, (17, _number(run - 3, 3))
        else:
            step, item = 1, (lengths[at], "")
        items.append(item)
        at += step
    code = _random_code(rng, {symbol for symbol, _ in items} | {0, 1}, 7)
    text = _number(counts[0] - 257, 5) + _number(counts[1] - 1, 5) + _number(19 - 4, 4)
    text += "".join(_number(len(code.get(symbol, "")), 3) for symbol in HEADER_ORDER)
    return text + "".join(code[symbol] + extra for symbol, extra in items)


def _dynamic_block(rng, tokens):
    """A token is a byte, or a length and a distance."""
    items = []
    for token in tokens:
        if isinstance(token, int):
            items.append((0, token, ""))
            continue
        i, j = bisect.bisect(LENGTHS, token[0]) - 1, bisect.bisect(DISTANCES, token[1]) - 1
        items.append((0, 257 + i, _number(token[0] - LENGTHS[i], (LENGTH_EXTRAS + [0])[i])))
        items.append((1, j, _number(token[1] - DISTANCES[j], DISTANCE_EXTRAS[j])))
    items.append((0, 256, ""))
    codes = [_random_code(rng, {s for which, s, _ in items if which == n}, 15) for n in (0, 1)]
    return _header(rng, *codes) + "".join(codes[n][symbol] + extra for n, symbol, extra in items)


def by_hand(rng, history):
    """A stored block of `history` bytes, then dynamic ones with codes of any shape. Some
    blocks are empty, some codes have one symbol or none, and matches reach both their limits."""
    size = history
    text = "00000000" + _number(size, 16) + _number(size ^ 0xFFFF, 16)
    text += "".join(_number(byte, 8) for byte in rng.bytes(size))
    for left in reversed(range(rng.integers(1, 5))):
        tokens, matches, alphabet = [], pick(rng, [0, 0.1, 0.7, 1]), pick(rng, [1, 3, 256])
        distance = pick(rng, [None, None, 1, 32768])
        for _ in range(pick(rng, [0, 1, 30, 300, 3000 if history > 9999 else 100])):
            if size > 0 and rng.random() < matches:
                length = int(pick(rng, [3, 258, rng.integers(3, 20), rng.integers(3, 259)]))
                tokens.append((length, min(distance or int(2 ** rng.uniform(0, 15)), size)))
            else:
                length = 1
                tokens.append(int(rng.integers(alphabet)))
            size += length
        text += _number(left == 0, 1) + _number(2, 2) + _dynamic_block(rng, tokens)
    raw = int(text[::-1], 2).to_bytes((len(text) + 7) // 8, "little")
    return b"\x78\x9c" + raw + zlib.adler32(zlib.decompress(raw, -15)).to_bytes(4, "big")
