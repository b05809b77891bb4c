"""The catalog: which stations and wave runs there are, and how to treat each."""
