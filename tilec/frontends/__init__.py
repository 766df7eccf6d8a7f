"""Front ends: each reads a program and gives a module."""
