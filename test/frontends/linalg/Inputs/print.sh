#!/bin/sh
# Has mlir-opt 22 (Debian's mlir-22-tools) print custom.mlir again, in each of its forms. Run it in this folder.
set -e
opt=${MLIR_OPT:-mlir-opt-22}
$opt custom.mlir -o printed.mlir && mv printed.mlir custom.mlir
$opt custom.mlir --mlir-print-op-generic -o generic.mlir
$opt custom.mlir --linalg-generalize-named-ops -o generalized.mlir
$opt custom.mlir --mlir-print-debuginfo -o located.mlir
