"""The tidemend command."""
