"""Random Block kernels, each with a NumPy meaning that is worked out here, one iteration at a time."""

import random
from dataclasses import dataclass, field

import numpy as np

AXES = {"A": "mk", "B": "kn", "C": "mn", "D": "mn", "E": "nm", "R": "m", "V": "n", "P": "bmn", "Q": "bmk"}
PARAMETERS = "ABCEPRV"
FORMS = [
    *("copy CD", "copy DC", "copy CC", "copy VD", "copy CP", "copy PP", "copy AQ", "copy AA"),
    *("add CDC", "add DVC", "add PCP", "mul VVV", "mul CVD", "macc CVD", "macc VDP"),
    *("matmul ABC", "matmul ABC", "matmul ABD", "transpose CE", "transpose ED"),
    *("reduce CR", "reduce AR", "reduce BV", "reduce PC", "reduce QA", "reduce C", "reduce P"),
]
GUARDS = {
    "first_iter": lambda trip, trips: trip == 0,
    "mid_iter": lambda trip, trips: 0 < trip < trips - 1,
    "last_iter": lambda trip, trips: trip == trips - 1,
}


class Unwritten(Exception):
    pass


@dataclass(eq=False)
class Loop:
    axis: str
    block: int
    step: int
    filter: int
    partial: bool
    body: list = field(default_factory=list)


@dataclass(eq=False)
class Guard:
    keyword: str
    loop: Loop
    body: list


@dataclass(eq=False)
class Instruction:
    name: str
    operands: list
    axis: str = ""


def having(axis):
    return [name for name in AXES if axis in AXES[name]]


class RandomKernel:
    def __init__(self, seed, dtype="f32", largest=7):
        self.random, self.dtype, self.largest = random.Random(seed), dtype, largest
        self.sizes = {axis: self.random.randint(2, largest) for axis in "mnk"} | {
            "b": self.random.randint(1, 3)
        }
        self.homes, self.around = {}, {}
        self.body = self.statements((), None, 3) + self.instruction((), None, "tensor")

    def statements(self, loops, unguarded, depth):
        body, pick = [], self.random
        for _ in range(pick.choice((1, 1, 2, 3))):
            if depth > 0 and pick.random() < 0.55:
                axis = pick.choice("mnkkb")
                block = pick.randint(1, max(1, self.sizes[axis] * 2 // 3))
                step, extra = pick.choice([(1, 0)] * 8 + [(2, 0), (1, 1)])
                loop = Loop(
                    axis, block, step, block + extra * (not loops and axis != "b"), pick.random() < 0.7
                )
                loop.body = self.statements((*loops, loop), unguarded, depth - 1)
                body.append(loop)
            elif loops and depth >= 0 and pick.random() < 0.3:
                axis = pick.choice(loops).axis
                at = max(at for at, loop in enumerate(loops) if loop.axis == axis)
                inner = self.statements(loops, len(loops[:at][:unguarded]), depth - 1)
                body.append(Guard(pick.choice(list(GUARDS)), loops[at], inner))
            else:
                body += self.instruction(loops, unguarded)
        return body

    def instruction(self, loops, unguarded, output_level=None):
        pick = self.random
        name, tensors = pick.choice([f for f in FORMS if not output_level or f[-1] in PARAMETERS]).split()
        levels = ["buffer", "buffer", "tachyon"] + ["tensor"] * (len(tensors) < 3)
        operands = [(tensor, pick.choice(levels)) for tensor in tensors[:-1]]
        operands.append((tensors[-1], output_level or pick.choice(["tensor", *levels])))
        made = []
        for tensor, level in operands[:-1] or operands:
            known = (tensor, level) in self.homes
            if level != "tensor" and pick.random() > 0.3 * known:
                fetch = [(tensor, "tensor"), (tensor, level)]
                made.append(Instruction("dma_in" if level == "buffer" else "copy", fetch))
        axis = ""
        if name == "reduce":
            kept = AXES[tensors[1]] if tensors[1:] else ""
            axis = pick.choice([each for each in AXES[tensors[0]] if each not in kept])
        made.append(Instruction(name, operands, axis))
        if operands[-1][1] != "tensor" and pick.random() < 0.6:
            made.append(Instruction("copy", [operands[-1], (tensors[-1], "tensor")]))
        if operands[0][1] == "buffer" and pick.random() < 0.1:
            made.append(Instruction("adjust_buffer", operands[:1]))
        for each in made:
            self.around[each] = loops
            for local in (operand for operand in each.operands if operand[1] != "tensor"):
                pairs = zip(self.homes.get(local, loops), loops[:unguarded], strict=False)
                self.homes[local] = tuple(old for old, new in pairs if old is new)
        return made

    def __str__(self):
        def shapes(tail=""):
            dimensions = {name: "; ".join(f"{{{axis}}}" for axis in axes) for name, axes in AXES.items()}
            return " ".join(f"{name} = {{{text}{tail}}}" for name, text in dimensions.items())

        tuples = {"m": "(0,)", "n": "(1,)", "k": "()", "b": "()"}
        placed = (f"{name} = {{{'; '.join(tuples[a] for a in axes)}}}" for name, axes in AXES.items())
        return "\n".join(
            [
                f"kernel random({'; '.join(PARAMETERS)}) {{",
                f"arguments {{ {' '.join(f'var {axis} = {size}' for axis, size in self.sizes.items())} }}",
                f"tensors {{ {shapes(f'; elem : 4; dtype : {self.dtype}')} }}",
                f"distribution {{ {' '.join(placed)} }}",
                f"buffers {{ {shapes()} }}\ntachyons {{ {shapes()} }}",
                *("compute {", *self.lines(self.body), "} }"),
            ]
        )

    def lines(self, body):
        for each in body:
            if isinstance(each, Instruction):
                operands = [f"{tensor}@{level}" for tensor, level in each.operands]
                operands = operands[each.name == "dma_in" :] + [f"dim : {each.axis}"] * bool(each.axis)
                yield f"{each.name}({'; '.join(operands)})"
                continue
            if isinstance(each, Guard):
                yield f"{each.keyword} ({having(each.loop.axis)[0]}; dim : {each.loop.axis}) {{"
            else:
                sizes = f"block : {each.block}; step : {each.step}; filter : {each.filter}"
                tail = f"dim : {each.axis}; {sizes}; partial_contribution : {int(each.partial)}"
                yield f"loop {' '.join(f'({name}; {tail})' for name in having(each.axis))} {{"
            yield from (f"  {line}" for line in self.lines(each.body))
            yield "}"

    def expected(self):
        """Inputs, and the outputs for them. NaN stands for what is unwritten, and reading it raises."""
        generator, every = np.random.default_rng(0), list(self.around)
        read = {o for i in every if i.name != "adjust_buffer" for o in i.operands[:-1] or i.operands}
        read |= {each.operands[-1] for each in every if each.name == "macc"}
        self.memory, inputs = {}, []
        for name in sorted(AXES):
            array = self.memory[name, "tensor"] = np.zeros([self.sizes[axis] for axis in AXES[name]])
            if name in PARAMETERS and (name, "tensor") in read:
                array += generator.integers(-2, 3, array.shape)
                inputs.append(array.copy())
        self.peak = 0
        self.enter((), self.body, {axis: range(size) for axis, size in self.sizes.items()}, {})
        written = {each.operands[-1] for each in every}
        return inputs, [self.memory[name, "tensor"] for name in PARAMETERS if (name, "tensor") in written]

    def enter(self, loops, body, window, trips):
        for local in (local for local, home in self.homes.items() if home == loops):
            self.memory[local] = np.full(self.memory[local[0], "tensor"].shape, np.nan)
        self.run(loops, body, window, trips)

    def run(self, loops, body, window, trips):
        for each in body:
            if isinstance(each, Instruction):
                self.execute(each, window)
            elif isinstance(each, Guard):
                if GUARDS[each.keyword](*trips[each.loop]):
                    self.run(loops, each.body, window, trips)
            else:
                whole, advance = window[each.axis], each.step * each.block
                starts = range(0, len(whole) - max(each.filter - advance, 0), advance)
                for trip, start in enumerate(starts):
                    narrowed = window | {each.axis: whole[start : start + each.filter]}
                    self.enter((*loops, each), each.body, narrowed, trips | {each: (trip, len(starts))})

    def execute(self, instruction, window):
        name, (target, _) = instruction.name, instruction.operands[-1]
        *inputs, output = (
            self.memory[operand][tuple(slice(window[a].start, window[a].stop) for a in AXES[operand[0]])]
            for operand in instruction.operands
        )
        if name == "adjust_buffer":
            output[...] = np.nan
            return
        if any(np.isnan(each).any() for each in inputs or [output]):
            raise Unwritten
        if name == "reduce":
            axis = AXES[instruction.operands[0][0]].index(instruction.axis)
            result = (inputs or [output])[0].sum(axis, keepdims=not inputs)
        else:
            functions = {"add": np.add, "mul": np.multiply, "macc": np.multiply, "matmul": np.matmul}
            result = (functions | {"transpose": np.transpose}).get(name, np.copy)(*inputs)
        inside_home = self.around[instruction][len(self.homes.get(instruction.operands[-1], ())) :]
        is_partial = any(loop.partial and loop.axis not in AXES[target] for loop in inside_home)
        adds = name == "macc" or (name in ("matmul", "reduce") and inputs and is_partial)
        output[...] = np.clip(result + (np.nan_to_num(output) if adds else 0), -1e9, 1e9)
        self.peak = max(self.peak, np.abs(output).max())
