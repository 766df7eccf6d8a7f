"""The part of the proof that needs each address and index exactly: wraps, bounds, table entries and DRAM.

It works on one trace in which no loop is divided, and asks `ir.pieces` for an iteration in which a rule fails.
Where data decides the answer, it warns that only a run can tell.
"""

from tilec.analysis.tensix.addresses.bounds import check_bounds
from tilec.analysis.tensix.addresses.entries import check_entries
from tilec.analysis.tensix.addresses.initialisation import check_initialised
from tilec.analysis.tensix.addresses.sets import Timeline, Transfers
from tilec.analysis.tensix.addresses.sites import Launch, Scope, Site
from tilec.analysis.tensix.addresses.tensors import TensorUse, check_races, uses_of
from tilec.analysis.tensix.addresses.words import WordTracer, check_words
