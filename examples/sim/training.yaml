# How much slower is a step of training if the scheduler scatters the job, and with a spine down?
version: 1
name: A training step on 64 GPUs
fabric: |
  version: 1
  rate: 4xNDR
  rail: {hosts: 16, rails: 4, ports: 16}
host: pcie5
traffic:
  training: {parameters: 200M, tensor-parallel: 4, pipeline-parallel: 2, micro-batches: 4, tokens: 2048}
sweep: {placement: [block, random], down: [none, spine1]}
