"""What has changed since the published version, and what to do about it. Nothing here reads or writes."""
