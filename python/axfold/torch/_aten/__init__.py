"""ATen, PyTorch's set of operations, with the same bits everywhere. Each module of `rows` fills one table."""
