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
