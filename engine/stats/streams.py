"""Random numbers: one independent stream for each analysis and unit of work."""

import hashlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Streams:
    """Small enough to send to a worker. A stream depends only on the seed, the name and its key."""

    seed: int
    name: str

    def rng(self, *key: int) -> np.random.Generator:
        name = int.from_bytes(hashlib.sha256(self.name.encode("utf-8")).digest()[:16], "little")
        return np.random.Generator(np.random.PCG64(np.random.SeedSequence([name, self.seed], spawn_key=key)))
