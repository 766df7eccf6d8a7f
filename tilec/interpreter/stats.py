"""What a run did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self


@dataclass
class Stats:
    launches: int = 0
    dram_read_bytes: int = 0
    dram_write_bytes: int = 0
    peak_dram_bytes: int = 0
    """The most that live tensors held at once, without padding."""
    matmul_macs: int = 0
    """Multiply-adds as executed, padding included."""
    ops: Counter[str] = field(default_factory=Counter[str])
    """How often each op executed, counting those run in a batch."""

    def __iadd__(self, launch: Self) -> Self:
        """Count what one launch did."""
        self.dram_read_bytes += launch.dram_read_bytes
        self.dram_write_bytes += launch.dram_write_bytes
        self.matmul_macs += launch.matmul_macs
        self.ops.update(launch.ops)
        return self
