"""Find the accesses to skill files in a trajectory, without running anything in it."""
