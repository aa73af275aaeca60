# Three hosts, each with eight A100s and four HDR adapters, were measured at a busbw of 96 GB/s.
version: 1
name: An all-reduce with two GPUs to an adapter
fabric: |
  version: 1
  rate: 4xHDR
  rail: {hosts: 3, rails: 4, ports: 40}
host: pcie4
traffic: {pattern: all-reduce, size: 128MiB, ranks-per-host: 8}
