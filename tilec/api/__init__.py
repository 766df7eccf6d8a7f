"""What `import tilec` offers: compiling, programs, the composites and tuning."""
