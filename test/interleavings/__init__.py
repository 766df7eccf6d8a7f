"""Small random Tensix programs, and searches of all their interleavings that share nothing with the proof."""

from .protocols import random_signals, random_transfers
from .queues import random_queues, search_queues
from .sketch import Sketch
from .transfers import search_transfers
