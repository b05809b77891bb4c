"""Hide gaps in a record, calibrate on some of them, and measure the fills on the others."""
