"""Wave forecasters, masking and horizon trimming."""
