"""Each instruction family against NumPy or its specification, on every device."""
