"""limits.py CASE NUMBER...: one limit of AF_RDS. The other end is rdma_server, on node3."""
import ctypes, errno, mmap, socket, struct, sys

SOL_RDS, GET_MR, RDMA_ARGS, RDMA_STATUS, NOTIFY, SILENT = 276, 2, 1, 4, 0x20, 0x40
SERVER = (socket.gethostbyname("node3"), 7)
kept = []


def fails(number, call, *args):
    try:
        call(*args)
    except OSError as e:
        assert e.errno == number, e
    else:
        raise AssertionError(f"{call} worked")


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def rds(port, buffer):
    s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    s.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, buffer)
    s.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
    s.bind((socket.gethostbyname(socket.gethostname()), port))
    return s


def memory(size):
    """Returns the address of pages that are never freed."""
    kept.append(ctypes.c_char.from_buffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE)))
    return ctypes.addressof(kept[-1])


def rdma_server(size):
    s, cookie = rds(SERVER[1], 1 << 20), ctypes.c_uint64()
    s.setsockopt(SOL_RDS, GET_MR, words(memory(size), size, ctypes.addressof(cookie), 0))
    print(f"cookie {cookie.value};", flush=True)
    while True:
        s.recv(1)


def read(s, cookie, flags, *lengths):
    """Reads the server's memory into pieces that all start at one address."""
    if not kept:
        memory(1 << 31)
    vector = ctypes.create_string_buffer(b"".join(words(ctypes.addressof(kept[0]), n) for n in lengths))
    s.sendmsg([], [(SOL_RDS, RDMA_ARGS, words(cookie, 0, sum(lengths), ctypes.addressof(vector), len(lengths), flags | SILENT, 0))], 0, SERVER)


def status(s):
    _, [(_, kind, value)], _, _ = s.recvmsg(1, socket.CMSG_SPACE(16))
    assert kind == RDMA_STATUS
    return struct.unpack_from("Qi", value)[1]


def datagram(most):
    for buffer in most // 2, 2 * most:
        s, longest = rds(0, buffer), bytes(min(buffer, most))
        fails(errno.EMSGSIZE, s.sendto, longest + b"x", s.getsockname())
        s.sendto(longest, s.getsockname())
        assert s.recv(2 * most) == longest


def buffers(most):
    for asked in most, most + 1:
        s = rds(0, asked)
        assert [s.getsockopt(socket.SOL_SOCKET, o) for o in (socket.SO_SNDBUF, socket.SO_RCVBUF)] == [2 * most] * 2  # as Linux reports them


def operation(cookie, size, pieces):
    s = rds(0, 1 << 20)
    fails(errno.EMSGSIZE, read, s, cookie, NOTIFY, *[1] * (pieces + 1))
    fails(errno.EMSGSIZE, read, s, cookie, NOTIFY, *[size // pieces] * pieces)
    read(s, cookie, NOTIFY, *[size // pieces] * (pieces - 1), size // pieces - 1)
    assert status(s) == 0


def notices(cookie, most):
    s, other = rds(0, 1 << 20), rds(0, 1 << 20)
    for _ in range(most):
        read(s, cookie, NOTIFY, 1)
    # The two sockets share a connection, so this operation ends after all of those.
    read(other, cookie, NOTIFY, 1)
    assert status(other) == 0
    fails(errno.ENOMEM, read, s, cookie, NOTIFY, 1)
    assert status(s) == 0
    read(s, cookie, NOTIFY, 1)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
