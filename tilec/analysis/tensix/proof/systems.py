"""Divides a program into independent systems, and shrinks those by symmetry reduction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tilec.analysis.graphs import connected_components
from tilec.analysis.tensix.proof.refinement import Routes
from tilec.analysis.tensix.proof.scripts import Code, Line, Script, Scripts
from tilec.analysis.tensix.trace import CoreGroup, UndecidedError
from tilec.dialects import noc
from tilec.dialects.tensix import Core

Instance = tuple[Script, Core]


class System(NamedTuple):
    """Kernels that wait for one another and for nothing else."""

    parts: list[Instance]
    alike: list[Core]
    """If the parts are on one core, all the cores that it stands for."""


def systems_of(groups: Sequence[CoreGroup], scripts: Sequence[Scripts]) -> Iterator[System]:
    private: dict[Script, System] = {}
    for group, own in zip(groups, scripts, strict=True):
        for script in own.private:
            private.setdefault(script, System([(script, group.cores[0])], [])).alike.extend(group.cores)
    yield from private.values()

    on = {core: own for group, own in zip(groups, scripts, strict=True) for core in group.cores}
    edges = ([core, *_targets(script, core)] for core in sorted(on) for script in on[core].shared)
    connected = [sorted(cores) for cores in connected_components(edges) if len(cores) > 1]
    talking = {core for cores in connected for core in cores}
    for group, own in zip(groups, scripts, strict=True):
        if alone := [core for core in group.cores if core not in talking]:
            yield System([(script, alone[0]) for script in own.shared], alone)
    for cores in connected:
        yield System([(script, core) for core in cores for script in on[core].shared], [])


def _targets(script: Script, core: Core) -> list[Core]:
    return [target for line in script.lines if line.targets for target in line.targets[core]]


def _used(
    line: Line, others: Callable[[Line], Iterable[tuple[Hashable, bool]]]
) -> Iterator[tuple[Hashable, bool]]:
    if isinstance(line.subject, noc.SemaphoreOp):
        yield line.subject, line.targets is not None
    if line.code is Code.COPY:
        yield line.amount, False
    yield from others(line)


def clusters(
    instances: Sequence[Instance], others: Callable[[Line], Iterable[tuple[Hashable, bool]]]
) -> Iterator[list[Instance]]:
    """The sets of kernels that share semaphores or `others`, such as each row of a multicast.

    `others` gives each thing with whether it is on the line's targets. Of isomorphic sets, only one is given.
    """
    uses: dict[int, dict[tuple[Hashable, int], Routes | None]] = {}
    for key, lines in {id(script): script.lines for script, _ in instances}.items():
        things = ((thing, is_far, line.targets) for line in lines for thing, is_far in _used(line, others))
        uses[key] = {(thing, is_far and id(targets)): targets for thing, is_far, targets in things}

    def shared(script: Script, core: Core) -> Iterator[Hashable]:
        for (thing, is_far), targets in uses[id(script)].items():
            yield from ((thing, at) for at in (targets[core] if is_far and targets else [core]))

    seen: set[Hashable] = set()
    for members in connected_components([number, *shared(*part)] for number, part in enumerate(instances)):
        parts = [instances[number] for number in sorted(each for each in members if isinstance(each, int))]
        names: dict[Core, int] = {}
        shape = tuple(
            (id(script), *[names.setdefault(each, len(names)) for each in (core, *reached)])
            for script, core in parts
            for reached in ([], *(targets[core] for targets in uses[id(script)].values() if targets))
        )
        if shape not in seen:
            seen.add(shape)
            yield parts


def quotient(parts: Sequence[Instance]) -> list[Instance]:
    """One core for each class of cores that send and receive alike, and so can keep in step.

    The classes come from colour refinement: cores start coloured by their scripts, and are split by the colours of
    their neighbours until nothing changes. An increment is multiplied by the number of cores that make it together.
    """
    sent = [
        (core, (id(script), at), target)
        for script, core in parts
        for at, line in enumerate(script.lines)
        for target in (line.targets[core] if line.targets else ())
    ]
    roles: dict[Core, list[Hashable]] = {core: [] for edge in sent for core in edge[::2]}
    for script, core in parts:
        roles.setdefault(core, []).append(id(script))
    classes, earlier = _classes(roles), None
    while classes != earlier:
        roles = {core: [first] for core, first in classes.items()}
        for core, place, target in sent:
            roles[core].append((place, "to", classes[target]))
            roles[target].append((place, "from", classes[core]))
        classes, earlier = _classes(roles), classes
    senders = Counter((classes[core], place, target) for core, place, target in sent)

    def merged(line: Line, core: Core, place: tuple[int, int]) -> Line:
        if not line.targets:
            return line
        targets = list(dict.fromkeys(classes[target] for target in line.targets[core]))
        if line.code is not Code.ADD:
            return line._replace(targets={core: targets})
        if len(together := {senders[core, place, target] for target in targets}) > 1:
            raise UndecidedError("the cores that this reaches hear from different numbers of others", line.op)
        return line._replace(amount=line.amount * together.pop(), targets={core: targets})

    def reduced(script: Script, core: Core) -> Instance:
        lines = (merged(line, core, (id(script), at)) for at, line in enumerate(script.lines))
        return script._replace(lines=tuple(lines)), core

    return [reduced(script, core) for script, core in parts if classes[core] == core]


def _classes(roles: dict[Core, list[Hashable]]) -> dict[Core, Core]:
    """For each core, the representative of its class: the first core with the same roles."""
    first: dict[Hashable, Core] = {}
    return {core: first.setdefault(frozenset(Counter(own).items()), core) for core, own in roles.items()}
