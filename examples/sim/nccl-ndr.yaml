# NVIDIA expects 46 to 48 GB/s for each NDR adapter from a ring: busbw over 8.
version: 1
name: A ring all-reduce on NDR rails
fabric: |
  version: 1
  rate: 4xNDR
  rail: {hosts: 4, rails: 8, ports: 64}
host: pcie5
traffic: {pattern: all-reduce, algorithm: ring, size: 256MiB}
