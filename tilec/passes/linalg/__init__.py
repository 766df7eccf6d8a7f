"""From linalg, and the `tensor`, `arith` and `math` ops that come with it, to `tile`."""

PASSES = {"convert-linalg-to-tile": "convert_to_tile:ConvertLinalgToTile"}
