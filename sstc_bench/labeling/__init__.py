"""Label a user's file: train, estimate the accuracy, write the rows back, and keep the model."""
