"""Grade a trial of an eval: typed checks by code, and statements by a model."""
