# Fixed routes make some flows of a random permutation collide. Adaptive ones go round.
version: 1
name: Adaptive routing
fabric: |
  version: 1
  fat-tree: {ports: 8}
traffic: {pattern: permutation, transport: ud, size: 512KiB}
sweep:
  adaptive: ["off", "on"]
