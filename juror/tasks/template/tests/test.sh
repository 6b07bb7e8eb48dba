#!/bin/bash
# Runs in the agent's working directory once the agent has stopped.
mkdir -p /logs/verifier
python3 "$(dirname "$0")/verify.py"
