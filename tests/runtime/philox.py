"""The random ops as their definitions state them, in NumPy. Seeds are a promise to users."""

import numpy as np


def blocks(seed, draw, numbers):
    """Philox4x32-10, as four arrays of 32-bit words."""
    low, shift = np.uint64(0xFFFFFFFF), np.uint64(32)
    numbers, draw = np.asarray(numbers, np.uint64), np.uint64(draw)
    a, b, c, d = numbers & low, numbers >> shift, draw & low, draw >> shift
    for turn in range(10):
        first = np.uint64((seed + turn * 0x9E3779B9) % 2**32)
        second = np.uint64(((seed >> 32) + turn * 0xBB67AE85) % 2**32)
        p, q = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = (q >> shift) ^ b ^ first, q & low, (p >> shift) ^ d ^ second, p & low
    return a, b, c, d


def _words(key, count):
    a, b, c, d = blocks(*map(int, key), np.arange((count + 1) // 2))
    return np.stack([a << np.uint64(32) | b, c << np.uint64(32) | d], axis=1)


def _shaped(pairs, shape):
    return pairs.ravel()[: np.prod(shape, dtype=int)].reshape(shape)


def _unit(key, shape, bits):
    return (_words(key, np.prod(shape, dtype=int)) >> np.uint64(64 - bits)) / 2.0**bits


def uniform(key, shape, dtype):
    return _shaped(_unit(key, shape, np.finfo(dtype).nmant + 1), shape)


def normal(key, shape, dtype):
    u, v = _unit(key, shape, 53).T
    circle = np.stack([np.cos(2 * np.pi * v), np.sin(2 * np.pi * v)], axis=1)
    return _shaped(np.sqrt(-2 * np.log(1 - u))[:, None] * circle, shape)


def integers(key, shape, low, high, dtype):
    words = _words(key, np.prod(shape, dtype=int)).astype(object)
    return _shaped((low + (words * (high - low) >> 64)).astype(dtype), shape)


def permutation(key, n):
    return np.argsort(_shaped(_words(key, n), (n,)), kind="stable")
