"""The servers that readings and weather are fetched from. `known.py` lists them."""
