"""The University of Hawaii Sea Level Center: its file formats and its server."""
