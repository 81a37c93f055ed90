"""Running cases: scheduling, retries, the cache and the spend cap."""
