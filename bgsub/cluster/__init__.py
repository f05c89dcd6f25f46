"""Gaussian maths and clustering on plain arrays. Knows nothing of images."""
