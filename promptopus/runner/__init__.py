"""Running samples: preparing, generating and grading them on a pool of threads."""
