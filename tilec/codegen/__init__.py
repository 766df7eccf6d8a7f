"""IR as source text: one printer for `scf` and `arith`, under the emitters and the interpreter."""
