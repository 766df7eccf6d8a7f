"""From linalg, and the `tensor`, `arith` and `math` ops that come with it, to `tile`."""
