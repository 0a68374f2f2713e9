"""All that needs a GPU: checks against the CPU, then benchmarks. `make gpu` runs it."""
