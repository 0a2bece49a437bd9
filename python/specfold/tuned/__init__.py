"""What tuning found, and the file that keeps it. Bundles read it, and `tuning` writes it."""
