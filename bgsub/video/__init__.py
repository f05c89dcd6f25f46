"""Background subtraction: the per-pixel mixture and what is built on its masks."""
