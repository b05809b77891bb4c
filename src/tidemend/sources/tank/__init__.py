"""Wave runs: HOS-NWT's output, and tables from a basin."""
