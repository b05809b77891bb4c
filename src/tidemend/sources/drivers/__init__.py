"""Weather, rivers and modelled levels, from tables and from ERA5."""
