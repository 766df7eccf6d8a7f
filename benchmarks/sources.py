"""IR that several benchmarks compile."""

LAYOUTS = {
    "rows": "",
    "bf16": ", #tile.tiled",
    "bfp8_b": ", #tile.tiled<bfp8_b>",
    "bfp4_b": ", #tile.tiled<bfp4_b>",
}


def tensor(rows, columns, layout):
    return f"tensor<{rows}x{columns}xbf16{LAYOUTS[layout]}>"


def matmul_source(m, k, n, layout="bf16"):
    a, b, c = tensor(m, k, layout), tensor(k, n, layout), tensor(m, n, layout)
    return f"""
func.func @main(%a: {a}, %b: {b}) -> {c} {{
  %c = tile.matmul %a, %b : {a}, {b} -> {c}
  func.return %c : {c}
}}"""


def tilize_source(rows, columns):
    x, y = tensor(rows, columns, "rows"), tensor(rows, columns, "bf16")
    return f"""
func.func @main(%x: {x}) -> {y} {{
  %y = tile.tilize %x : {x} -> {y}
  func.return %y : {y}
}}"""
