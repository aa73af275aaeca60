#!/bin/sh
# Runs job.py on two hosts of a private fabric. It needs softib, and a python3 that has PyTorch.
exec softib run --adapter connectx6 -- softib exec 'node[1,3]' -- python3 "$(dirname "$0")/job.py"
