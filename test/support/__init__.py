"""What tests and benchmarks share: processes, probes and independent references."""
