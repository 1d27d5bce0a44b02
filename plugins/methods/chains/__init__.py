"""Classifier chains, and the choice between several."""
