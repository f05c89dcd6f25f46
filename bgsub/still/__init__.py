"""Colour segmentation of still images."""
