"""Measurements of whole runs. Nothing here is imported by the product."""
