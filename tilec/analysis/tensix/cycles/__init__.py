"""The Tensix cycle model.

`traces` turns each kernel on each core into a tree of `events`, with no data and no addresses.
`simulation` plays those against each other, over the shared `network` and each core's `compute` engine,
and `steady` skips the parts that only repeat. `program` adds up the launches.
"""
