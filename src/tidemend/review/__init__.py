"""The pages on which a keeper decides findings, under `tidemend serve`."""
