"""Layout assignment: which dimension of each block lies across the partitions."""
