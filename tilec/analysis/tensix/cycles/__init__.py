"""The Tensix cycle model: a discrete-event simulation that extrapolates from steady states.

`traces` turns each kernel on each core into a tree of `events`, with no data and no addresses. `simulation` plays
those as `threads` (the `movers` and each core's `compute` engine) on the `device` and its `network`. `balance`
finds the periods of their loops, and `extrapolation` skips them. `program` adds up the launches.
"""
