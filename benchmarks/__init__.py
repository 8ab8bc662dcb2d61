"""Benchmarks. Each module's `run()` measures us beside a peer and returns `Figure`s."""
