"""The API for writing passes: xDSL's own `ModulePass` and `RewritePattern`, and what tilec adds to them."""
