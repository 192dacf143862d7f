"""Random numbers without state: the n-th number of a seed is a formula of both (SplitMix64).

So a net starts and shuffles alike whether it trains alone or among a million, in one call or in many.
"""

import numpy as np

from netling.equations import Values


def random_bits(seed: Values, n: Values) -> Values:
    """64 random bits. Both arguments are uint64, whose arithmetic wraps around."""
    bits = seed + (n + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def order_bits(seed: Values, epoch: int, place: Values) -> Values:
    """32 random bits for a place in an epoch, to choose its row. A seed's first numbers start the weights."""
    return random_bits(random_bits(np.uint64(seed), np.uint64(2**62 + epoch)), place) >> np.uint64(32)


def dropout_key(seed: Values, epoch: int, place: Values) -> Values:
    """24 random bits for a place in an epoch, which a float32 holds exactly."""
    return random_bits(random_bits(np.uint64(seed), np.uint64(2**61 + epoch)), place) >> np.uint64(40)


def uniform(key: Values, n: Values) -> Values:
    """The n-th number of a key, from 0 to below 1. It mixes as MurmurHash3 does, in a SIMD lane's 32 bits."""
    bits = (key.astype(np.uint32) * 0x9E3779B1) ^ n
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return (bits >> 8).astype(np.float32) * 2.0**-24
