version: 1
fabric: |
  version: 1
  rate: 4xNDR
  fat-tree: {ports: 4}
traffic: {size: 100000, count: 3}
sweep:
  pattern: [permutation, shift, uniform, incast, stream, pingpong, all-to-all, ring-allreduce, tree-allreduce]
  transport: [rc, ud]
  host: [ideal, pci-x, pcie4]
