"""Runs IR: a shared host, and one machine per family of chips."""
