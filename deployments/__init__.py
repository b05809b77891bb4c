"""The deployments that tidemend serves."""
