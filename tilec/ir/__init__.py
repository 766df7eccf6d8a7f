"""Reading, printing, verifying, building and rewriting IR, with source locations kept."""
