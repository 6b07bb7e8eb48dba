"""Fine-tune an embedding model on the look-alikes that it confuses."""
