"""What it takes to host an agent's own CLI in a sandbox."""
