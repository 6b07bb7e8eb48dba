#!/bin/bash
logs="${JUROR_ROOT:-}/logs/verifier"
mkdir -p "$logs"
reward=$(python3 "$(dirname "$0")/verify.py") || reward=0
echo "$reward" > "$logs/reward.txt"
