#!/bin/sh
# Builds ring.c, and runs it on four hosts of a private fabric with ConnectX-6 adapters.
set -e
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
mpicc -o "$build/ring" "$(dirname "$0")/ring.c"
softib mpirun -n 4 --adapter connectx6 -- "$build/ring"
