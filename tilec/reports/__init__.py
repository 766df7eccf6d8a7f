"""An `Estimate` for people and for tools: as text, as JSON, as a Perfetto trace and as a web page."""
