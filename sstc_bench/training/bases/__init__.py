"""Base classes for particular kinds of method. Most methods need only `NeuralMethod` or `PseudoLabelMethod`."""
