"""The figures of docs/performance.md. From the repository's root: `python -m benchmarks [NAME...]`."""
