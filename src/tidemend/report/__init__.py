"""HTML reports, drawn from the store alone."""
