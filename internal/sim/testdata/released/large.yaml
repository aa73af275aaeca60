# Enough packets are under way for the clock to sort its timers.
version: 1
fabric: |
  version: 1
  fat-tree: {ports: 8}
mtu: 2048
traffic: {pattern: permutation, size: 500000}
sweep: {rate: [4xQDR, 4xNDR], credit-loss: [0, 0.05]}
