"""The one path of every model call: cache, spend cap, limiter, retry, provider."""
