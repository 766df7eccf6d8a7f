"""What a run did."""

from collections import Counter
from dataclasses import dataclass, field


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
