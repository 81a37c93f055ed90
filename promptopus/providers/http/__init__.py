"""Sending over HTTP, and what a reply means for retries."""
