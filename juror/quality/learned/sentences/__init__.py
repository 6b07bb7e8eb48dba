"""Stock sentences, for weakening and padding skills and for training the sieve."""
