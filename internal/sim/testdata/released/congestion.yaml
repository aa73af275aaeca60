# These settings were the defaults.
version: 1
fabric: |
  version: 1
  leaf-spine: {leaves: 4, spines: 2, hosts-per-leaf: 4}
duration: 2ms
congestion-control: {threshold: 8, marking-rate: 0, increase: 1, timer: 150us, limit: 127, slowest: 128}
traffic:
  - {pattern: incast, hosts: "node[1-6]", to: node16}
  - {pattern: uniform, load: 0.3, sl: 1}
faults: [{at: 500us, down: spine1}, {at: 1ms, degrade: spine2, bit-error-rate: 1e-8}]
