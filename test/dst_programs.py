"""Hand-written Tensix programs that only compute in DST, on the tiles of two buffers."""

import tilec
from tilec.hardware.tensix import Format

ELEMENTS = {"u32": "i32", "u16": "i16", "u8": "ui8"}


def tensor(format, tiles):
    element, block = ("f32", f"<{format}>") if "bfp" in format else (ELEMENTS.get(format, format), "")
    return f"tensor<{tiles}x32x32x{element}, #tile.tiled{block}>"


def dst_program(
    sections, sizes, tiles, *, format="f32", output="f32", direct=False, config="", pack=None, **options
):
    """Each section fills DST from %a and %b, which hold `sizes` tiles, and its first `tiles` slots are packed."""
    size, result_size, total = Format(format).tile_bytes, Format(output).tile_bytes, tiles * len(sections)
    inputs = "".join(
        f"""cb.reserve_back %{name}, {count}
        %p{name} = cb.get_write_ptr %{name}
        noc.async_read %in_{name}[0] -> %p{name}, {size} count {count} stride {size}
        noc.async_read_barrier
        cb.push_back %{name}, {count}
        """
        for name, count in zip("ab", sizes, strict=True)
    )
    work = "".join(
        f"""tensix.tile_regs_acquire
        {math}
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        {pack or f"tensix.pack dst[0] -> %out count {tiles}"}
        tensix.tile_regs_release
        """
        for math in sections
    )
    (a, b), result, flag = sizes, tensor(output, total), "unpack_to_dst" * direct
    source = f"""func.func @main(%in_a: {tensor(format, a)}, %in_b: {tensor(format, b)}) -> {result} {{
      %y = tile.alloc : {result}
      tensix.program {config} {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %n = arith.constant {a} : index
        %a = cb.buffer {a} x {format} {flag}
        %b = cb.buffer {b} x {format} {flag}
        %out = cb.buffer {total} x {output}
        tensix.kernel reader {{ {inputs} }}
        tensix.kernel compute {{
          tensix.hw_startup %a, %b -> %out
          cb.wait_front %a, {a}
          cb.wait_front %b, {b}
          cb.reserve_back %out, {total}
          {work}
          cb.push_back %out, {total}
          cb.pop_front %a, {a}
          cb.pop_front %b, {b}
        }}
        tensix.kernel writer {{
          cb.wait_front %out, {total}
          %q = cb.get_read_ptr %out
          noc.async_write %q -> %y[0], {result_size} count {total} stride {result_size}
          noc.async_write_barrier
          cb.pop_front %out, {total}
        }}
      }}
      func.return %y : {result}
    }}"""
    return tilec.compile(source, verify=False, **options)
