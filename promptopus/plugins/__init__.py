"""Users' code: finding it, importing it, registering it and calling it."""
