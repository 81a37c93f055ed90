"""Comparing two reports: statistics, confirmation, hard rules and the verdict."""
