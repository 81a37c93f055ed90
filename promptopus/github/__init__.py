"""GitHub: its API, its events, and the steps of the Action."""
