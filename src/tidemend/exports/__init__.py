"""Files for users, made from the store alone."""
