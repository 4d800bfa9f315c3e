"""Small random changes to bytes and to JSON."""

import copy

ODD = [None, True, -1, 0, 1, 2, 7, 1000, 2**31, 2**53, -(2**63), 10**30, 0.5, 1e308, "", "a"]
ODD += ["\ud800", [], {}, [0], [-1], [[0, 0]], [None], [2**40, 2**10], {"a": 1}, [1] * 70]


def damaged_bytes(data, rng):
    # Headers are at the start, and a zip archive's directory is at the end.
    at = rng.choice([rng.randrange(len(data)), rng.randrange(128), len(data) - rng.randrange(128)])
    patch = rng.choice([rng.randbytes(1), b"\xff" * 4, b"\0" * 4, b"9", b"-"])
    return rng.choice([data[:at], *[data[:at] + patch + data[at + len(patch) :]] * 5])


def _places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def damaged_json(document, rng):
    document = copy.deepcopy(document)
    places = list(_places(document))
    parent, key = rng.choice(places)
    roll = rng.random()
    if roll < 0.1:
        del parent[key]
    elif roll < 0.5 and type(parent[key]) is int:
        parent[key] += rng.choice([-2, -1, 1, 2, 5])
    elif roll < 0.6:
        alike = [other[at] for other, at in places if type(other[at]) is type(parent[key])]
        parent[key] = copy.deepcopy(rng.choice(alike))
    else:
        parent[key] = rng.choice(ODD)
    return document
