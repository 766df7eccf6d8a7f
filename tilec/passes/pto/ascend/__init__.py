"""From a draft `pto.kernel` to one that an Ascend chip runs: staged, padded, placed and synchronised."""
