"""Source for the vendors' toolchains. Each family's `emit(function, options)` gives files by name."""
