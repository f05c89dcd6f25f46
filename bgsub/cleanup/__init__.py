"""Smoothing of label images: ICM, morphology and connected regions."""
