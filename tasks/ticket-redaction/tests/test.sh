#!/bin/bash
logs="${JUROR_ROOT:-}/logs/verifier"
mkdir -p "$logs"
if python3 "$(dirname "$0")/verify.py"; then reward=1; else reward=0; fi
echo "$reward" > "$logs/reward.txt"
