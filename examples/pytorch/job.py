"""A PyTorch job on two hosts, whose tensors cross the fabric. Run it with run.sh.

With a GPU it sums a tensor by NCCL, and the ranks share that GPU. Without one it calls
the other rank by RPC, which is PyTorch's way to use InfiniBand from a CPU.
"""
import os

import torch
import torch.distributed as dist
from torch.distributed import rpc

rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def sum_by_nccl(values: torch.Tensor) -> torch.Tensor:
    gpu = torch.device("cuda", 0)
    dist.init_process_group("nccl", device_id=gpu)
    total = values.to(gpu)
    dist.all_reduce(total)
    dist.destroy_process_group()
    return total.cpu()


def sum_by_rpc(values: torch.Tensor) -> torch.Tensor:
    # Left to itself, the RPC would copy tensors directly between processes of one machine.
    options = rpc.TensorPipeRpcBackendOptions(num_worker_threads=2, _transports=["ibv"], _channels=["basic"])
    rpc.init_rpc(f"rank{rank}", rank=rank, world_size=ranks, rpc_backend_options=options)
    total = rpc.rpc_sync(f"rank{(rank + 1) % ranks}", torch.mul, args=(values, ranks))
    rpc.shutdown()
    return total


values = torch.arange(1_000_000)
total = sum_by_nccl(values) if torch.cuda.is_available() else sum_by_rpc(values)
assert torch.equal(total, values * ranks)
print("the result is right")
