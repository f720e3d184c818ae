"""Pairing predictions with their truth, and scoring them."""
