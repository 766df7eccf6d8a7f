"""Launches as a mock device described them, so that tests can trace the wheel's kernels without running ttnn.

Of the files that ttnn generates for a kernel, only the declarations of its numbers are stored.
"""

import json
import re
from dataclasses import replace
from pathlib import Path

from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Cores
from tilec.dialects.tile import Cut, Sharding
from tilec.frontends.metalium.launches import Arguments, Buffer, Kernel, Launch, Setup, Tensor
from tilec.frontends.metalium.mock import launches_of
from tilec.support.diagnostics import Position

SCRIPT = Path(__file__).parent / "Inputs/launches.py"
STORED = SCRIPT.with_suffix(".json")
DECLARATION = re.compile(
    r"^(?:(?:constexpr [^(;]*(?:= static_cast[^;]*)?|using [^;]*|void kernel_main\(\));"
    r"|#.*|namespace \w+ \{|\}(?=  // namespace))",
    re.MULTILINE,
)


def described(launches):
    """As JSON's values. Each distinct flag or declaration stands once, in `lines`."""
    root = next(
        flag[2:].rstrip("/") for flag in next(iter(launches[0].kernels)).flags if flag.startswith("-I/")
    )
    lines = {}

    def numbers(texts):
        return [lines.setdefault(" ".join(text.replace(root, "$TTNN").split()), len(lines)) for text in texts]

    def tensor(it):
        shards = it.sharding and [it.sharding.cut, it.sharding.shape, list(it.sharding.cores)]
        return vars(it) | {"sharding": shards, "contents": it.contents.hex()}

    def kernel(it, arguments):
        files = {name: numbers(DECLARATION.findall(text)) for name, text in it.generated.items()}
        return [
            it.name,
            it.source.replace(root, "$TTNN"),
            it.engine,
            numbers(it.flags),
            files,
            [*arguments.items()],
        ]

    return [
        {
            "name": it.name,
            "line": it.position.line,
            "cores": [
                [core, [*setup.buffers.items()], [*setup.semaphores.items()]]
                for core, setup in it.cores.items()
            ],
            "kernels": [kernel(*each) for each in it.kernels.items()],
            "tensors": [[tensor(each), each in it.made] for each in it.tensors],
        }
        for it in launches
    ] + [{"lines": list(lines)}]


def load(root):
    """Each launch by the name of its op, with the wheel at `root`."""
    *launches, last = json.loads(STORED.read_text().replace("$TTNN", str(root)))
    lines = last["lines"]

    def tensor(fields):
        shards = fields["sharding"]
        sharding = shards and Sharding(Cut(shards[0]), tuple(shards[1]), Cores.of(map(tuple, shards[2])))
        changes = {
            "sharding": sharding,
            "shape": tuple(fields["shape"]),
            "contents": bytes.fromhex(fields["contents"]),
        }
        return Tensor(**fields | changes)

    def kernel(name, source, engine, flags, files, arguments):
        generated = {file: "".join(f"{lines[at]}\n" for at in numbers) for file, numbers in files.items()}
        built = Kernel(name, source, Engine(engine), tuple(lines[at] for at in flags), generated)
        return built, {tuple(core): Arguments(*map(tuple, words)) for core, words in arguments}

    def launch(name, line, cores, kernels, tensors):
        setups = {
            tuple(core): Setup({index: Buffer(*words) for index, words in buffers}, dict(semaphores))
            for core, buffers, semaphores in cores
        }
        is_made = {tensor(fields): made for fields, made in tensors}
        made = tuple(it for it in is_made if is_made[it])
        placed = dict(kernel(*each) for each in kernels)
        return Launch(name, Position(str(SCRIPT), line, 1), setups, placed, tuple(is_made), made)

    return {each["name"].removeprefix("ttnn."): launch(**each) for each in launches}


def with_source(launch, kernel, source):
    """`launch` with another file in place of one kernel's."""
    entry = kernel.generated["entry.h"].replace(kernel.source, str(source))
    other = replace(kernel, source=str(source), generated=kernel.generated | {"entry.h": entry})
    return replace(
        launch, kernels={other if it is kernel else it: cores for it, cores in launch.kernels.items()}
    )


if __name__ == "__main__":
    entries = (
        json.dumps(each, separators=(",", ":")) for each in described(launches_of(SCRIPT, [], "wormhole"))
    )
    STORED.write_text("[\n" + ",\n".join(entries) + "\n]\n")
