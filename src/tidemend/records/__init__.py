"""The types that the stages share: hours, readings, records, flags and findings."""
