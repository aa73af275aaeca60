# The fabric has more than link.PortsInCache ports, so the engine prefetches for its timers.
version: 1
fabric: |
  version: 1
  fat-tree: {ports: 12}
mtu: 2048
traffic: {pattern: permutation, size: 300000}
sweep: {credit-loss: [0, 0.05]}
