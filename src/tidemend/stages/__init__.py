"""The pipeline's stages as plain functions. The flow, `reconstruct`, `tune` and the tests all run these."""
