"""A name that a user chose never becomes code or markup."""

import re

import pytest

import tilec

HOSTILE = "a\"\"\"'''*/\\\nSTART = 1 # </script><b> ${x} {y}"
SPELT = "".join(f"\\{ord(c):02X}" for c in HOSTILE)
EXP = """
func.func @"NAME"(%x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %y = tile.exp %x : tensor<32x32xf32> loc("NAME":1:1)
  func.return %y : tensor<32x32xf32>
}
"""


def emitted(program, folder):
    return {path.name: path.read_text() for path in program.emit(folder)}


def assert_only_in_names(files):
    for name, text in files.items():
        assert re.fullmatch(r"[\w.]+", name)
        assert not re.search(r"\bSTART\b|</script|\$\{x\}", text), name
        if name.endswith(".py"):
            compile(text, name, "exec")


@pytest.mark.parametrize("base", ["wormhole", "pto", "trn2"])
def test_chip_function_and_file_names(base, tmp_path):
    program = tilec.compile(EXP.replace("NAME", SPELT), tilec.chip(base, name=HOSTILE))
    assert tilec.compile(str(program)).chip.name == HOSTILE
    assert_only_in_names(emitted(program, tmp_path))


def test_kernel_and_argument_names(tmp_path):
    source = """
    func.func @main() {
      tensix.program on [0, 0:2] {
        %tiles = cb.buffer 2 x bf16
        tensix.kernel reader named "NAME" {
          %n = tensix.runtime_arg "NAME" = [1, 2]
          cb.reserve_back %tiles, %n
        }
      }
      func.return
    }
    """
    assert_only_in_names(emitted(tilec.compile(source.replace("NAME", SPELT), verify=False), tmp_path))
