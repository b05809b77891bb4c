"""The three LSTM scenarios, as the hybrid method and as the paper has them."""
