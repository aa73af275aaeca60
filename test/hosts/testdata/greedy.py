"""Takes as much as it can of what the argument names, says so, and keeps it until its input ends."""
import errno, os, resource, sys, threading

resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


def open_devices(most):
    for n in range(most):
        try:
            os.open("/dev/infiniband/" + ("uverbs0", "umad0", "rdma_cm")[n % 3], os.O_RDWR)
        except OSError as e:
            return errno.errorcode[e.errno]
    return "no error"


def block_threads(most):
    """Each thread waits in a read of a device."""
    threading.stack_size(1 << 16)
    fd = os.open("/dev/infiniband/umad0", os.O_RDWR)
    for _ in range(most):
        try:
            threading.Thread(target=os.read, args=(fd, 1024), daemon=True).start()
        except RuntimeError:
            return "EAGAIN"
    return "no error"


print("took", *[f"{what}: {globals()[what](int(most))};" for what, most in zip(sys.argv[1::2], sys.argv[2::2])], flush=True)
sys.stdin.read()
