"""The user's own application: a function, a service or a program."""
