"""Model vendors. Each module only turns a request into a body, and a body into a result."""
