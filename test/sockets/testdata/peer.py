"""peer.py CASE [SERVER]: one side of a case, with Python's own sockets. The server's port is in PORT."""
import ctypes, errno, mmap, os, random, select, signal, socket, struct, sys, threading

AF_RDS, AF_SDP = 21, 27
PORT = int(os.environ["PORT"])
BULK = bytes(range(251)) * 20000


def fails(number, call, *args):
    try:
        call(*args)
    except OSError as e:
        assert e.errno == number, e
    else:
        raise AssertionError(f"{call} worked")


def listener():
    s = socket.create_server(("", PORT))
    assert s.getsockname() == ("0.0.0.0", PORT) and s.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)
    s.setblocking(False)
    fails(errno.EAGAIN, s.accept)
    print("listening", flush=True)
    select.select([s], [], [])
    return s


def read_all(s):
    return b"".join(iter(lambda: s.recv(1 << 16), b""))


def echo_server():
    c, peer = listener().accept()
    assert peer == c.getpeername()
    if os.fork():
        c.close()
        sys.exit(os.wait()[1])
    c.sendall(read_all(c) + f"{peer[0]} to {c.getsockname()[0]}".encode())


def echo_client(server):
    s = socket.create_connection((server, PORT), timeout=100)
    s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    assert s.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY) and s.getpeername() == (socket.gethostbyname(server), PORT)
    assert s.getsockopt(socket.SOL_SOCKET, socket.SO_DOMAIN) == socket.AF_INET
    s.sendall(BULK)
    s.shutdown(socket.SHUT_WR)
    back = read_all(s)
    assert back.startswith(BULK)
    print(back[len(BULK):].decode())


def wait_server():
    c, _ = listener().accept()
    print("got", c.recv(100).decode(), flush=True)
    fails(errno.ECONNRESET, c.recv, 100)


def wait_client(server):
    s = socket.create_connection((server, PORT))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    print("connected", flush=True)
    signal.sigwait([signal.SIGUSR1])
    s.send(b"news")
    print("sent", flush=True)
    fails(errno.ECONNRESET, s.recv, 100)


def polled_client(server):
    s, events = socket.socket(), select.epoll()
    events.register(s, select.EPOLLIN)
    s.connect((server, PORT))
    s.shutdown(socket.SHUT_WR)
    assert events.poll()
    print(read_all(s).decode())


def impatient_client(server):
    """Options that are set before connect hold after it."""
    s = socket.socket()
    s.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("qq", 0, 20000))
    s.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    s.connect((server, PORT))
    assert s.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 3) == b"sdp" and s.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
    fails(errno.EAGAIN, s.recv, 1)
    s.send(b"x")
    select.select([s], [], [])
    s.recv(1)
    s.close()


def impatient_server():
    l = listener()
    l.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    c, _ = l.accept()
    assert c.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
    c.send(c.recv(1))
    fails(errno.ECONNRESET, c.recv, 1)


def unix_urgent():
    a, b = socket.socketpair()
    a.send(b"!", socket.MSG_OOB)


def urgent_server():
    c, _ = listener().accept()
    for before in (b"", b"short", BULK[:300000]):
        assert c.recv(len(before), socket.MSG_WAITALL) == before
        assert select.select([], [], [c])[2] and c.recv(1, socket.MSG_OOB) == b"!"
        assert c.recv(5, socket.MSG_WAITALL) == b"after"
        c.send(b".")


def urgent_client(server):
    s = socket.create_connection((server, PORT))
    for before in (b"", b"short", BULK[:300000]):
        s.sendall(before)
        s.send(b"!", socket.MSG_OOB)
        s.send(b"after")
        assert s.recv(1) == b"."


def mixed_client(server):
    """Writes of all sizes keep their order, whichever way each takes through the relay."""
    made, source = socket.socket(AF_SDP), random.Random(1)
    s = socket.socket(socket.AF_INET, fileno=made.detach())  # Python knows no addresses of that family
    s.connect((server, PORT))
    assert s.getpeername()[1] == PORT

    def write():
        at = 0
        while at < len(BULK):
            at += s.send(BULK[at : at + source.randrange(1, 2 << source.randrange(17))])
        s.shutdown(socket.SHUT_WR)

    threading.Thread(target=write).start()
    assert read_all(s) == BULK


def mixed_server():
    c, _ = listener().accept()
    source = random.Random(2)
    while data := c.recv(source.randrange(1, 2 << source.randrange(17))):
        c.sendall(data)


def rds(port):
    s = socket.socket(AF_RDS, socket.SOCK_SEQPACKET)
    fails(errno.ENOTCONN, s.sendto, b"", ("127.0.0.1", 1))
    s.bind((socket.gethostbyname(socket.gethostname()), port))
    return s


def rds_server():
    s = rds(PORT)
    fails(errno.EADDRINUSE, rds, PORT)
    fails(errno.EAGAIN, s.recv, 1, socket.MSG_DONTWAIT)
    print("listening", flush=True)
    assert select.select([s], [], [])[0] and s.recv(2, socket.MSG_PEEK) == b"he"
    data, _, flags, peer = s.recvmsg(4)
    assert data == b"hell" and flags == socket.MSG_TRUNC
    for i in range(50):
        assert s.recvfrom(1 << 20) == (BULK[i : i + 200000], peer)
    s.sendto(peer[0].encode(), peer)


def rds_client(server):
    s, to = rds(0), (socket.gethostbyname(server), PORT)
    fails(errno.EMSGSIZE, s.sendto, BULK, to)
    s.sendmsg([b"he", b"llo"], [], 0, to)
    s.connect(to)
    for i in range(50):
        s.send(BULK[i : i + 200000])
    print(os.read(s.fileno(), 100).decode())


SOL_RDS = 276
CANCEL_SENT_TO, GET_MR, FREE_MR, RECVERR, CONG_MONITOR = 1, 2, 3, 5, 6
RDMA_ARGS, RDMA_DEST, RDMA_MAP, RDMA_STATUS, CONG_UPDATE, ATOMIC_FADD, ATOMIC_CSWP = range(1, 8)
WRITE, USE_ONCE, NOTIFY = 1, 8, 0x20


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def at(buffer):
    return ctypes.addressof(buffer)


def control(s, kind):
    _, [(level, got, value)], _, _ = s.recvmsg(100, 100)
    assert (level, got) == (SOL_RDS, kind)
    return value


def rdma_server():
    """Uses the client's memory, as it is told to."""
    s = rds(PORT)
    print("listening", flush=True)
    _, [(_, _, value)], _, peer = s.recvmsg(1, 100)
    (cookie,) = struct.unpack("Q", value)

    def operate(kind, args):
        s.sendmsg([b"done"], [(SOL_RDS, kind, args + words(77))], 0, peer)
        token, status = struct.unpack_from("Qi", control(s, RDMA_STATUS))
        assert token == 77
        return status

    def move(flags, offset, *pieces):
        vector = ctypes.create_string_buffer(words(*pieces))
        return operate(RDMA_ARGS, words(cookie, offset, 1 << 20, at(vector), len(pieces) // 2, flags))

    local = ctypes.create_string_buffer(200000)
    assert move(NOTIFY, 8, at(local) + 100000, 100000, at(local), 100000) == 0
    assert local.raw == BULK[100008:200008] + BULK[8:100008]
    assert move(NOTIFY | WRITE, 8, at(local), 100000) == 0
    assert operate(ATOMIC_CSWP, words(cookie, at(local), 0, struct.unpack_from("Q", BULK)[0], 40, 0, 0, NOTIFY)) == 0
    assert operate(ATOMIC_FADD, words(cookie, at(local), 0, 2, 0, 0, 0, NOTIFY)) == 0 and local[:8] == words(40)
    fails(errno.EFAULT, move, NOTIFY, 0, 8, 8)

    (cookie,) = struct.unpack("Q", control(s, RDMA_DEST))
    assert move(NOTIFY, 0, at(local), 8) == 0
    s.setsockopt(SOL_RDS, RECVERR, 1)
    assert move(0, 0, at(local), 8) == 1, "a region for one use took a second"
    s.sendto(b"next", peer)

    (cookie,) = struct.unpack("Q", control(s, RDMA_DEST))
    assert move(NOTIFY | WRITE, 0, at(local), 8) == 0, "the region lost its page when the client replaced that"
    s.sendto(b"last", peer)


def rdma_client(server):
    s, to = rds(0), (socket.gethostbyname(server), PORT)
    memory, cookie = ctypes.create_string_buffer(BULK[:300000]), ctypes.create_string_buffer(8)
    fails(errno.EFAULT, s.setsockopt, SOL_RDS, GET_MR, words(8, 8, at(cookie), 0))
    s.setsockopt(SOL_RDS, GET_MR, words(at(memory), 300000, at(cookie), 0))
    s.sendmsg([b"x"], [(SOL_RDS, RDMA_DEST, cookie.raw)], 0, to)
    assert [s.recv(9) for _ in range(4)] == [b"done"] * 4
    assert memory[:100008] == words(42) + BULK[100008:200008]
    s.setsockopt(SOL_RDS, FREE_MR, cookie.raw + words(0))
    fails(errno.EINVAL, s.sendmsg, [b"x"], [(SOL_RDS, RDMA_DEST, cookie.raw)], 0, to)
    s.sendmsg([b"x"], [(SOL_RDS, RDMA_MAP, words(at(memory), 8, 0, USE_ONCE))], 0, to)
    assert [s.recv(9), s.recv(9)] == [b"done", b"next"]

    page = (ctypes.c_char * mmap.PAGESIZE).from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
    s.setsockopt(SOL_RDS, GET_MR, words(at(page), 8, at(cookie), 0))
    MAP_FIXED = 0x10
    ctypes.CDLL(None).mmap(page, len(page), mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANON | MAP_FIXED, -1, ctypes.c_long(0))
    s.sendmsg([b"x"], [(SOL_RDS, RDMA_DEST, cookie.raw)], 0, to)
    assert [s.recv(9), s.recv(9)] == [b"done", b"last"] and not any(page.raw)


def congested_server():
    s = rds(PORT)
    s.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 10000)
    assert s.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) == 20000
    s.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, words(0, 20000))
    fails(errno.ETIMEDOUT, s.recv, 1)
    s.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, words(0, 0))
    other = rds(PORT ^ 1)
    print("listening", flush=True)
    other.recv(1)
    assert select.select([s], [s], []) == ([s], [s], [])
    while s.recv(9) != b"last":
        pass


def congested_client(server):
    s, host = rds(0), socket.gethostbyname(server)
    s.setsockopt(SOL_RDS, CONG_MONITOR, 1)
    while True:
        try:
            s.sendto(BULK[:4000], socket.MSG_DONTWAIT, (host, PORT))
        except BlockingIOError:
            pass
        except OSError as e:
            assert e.errno == errno.ENOBUFS
            break
    s.sendto(b"x", (host, PORT ^ 1))
    assert control(s, CONG_UPDATE) == words(1 << PORT % 64)
    s.sendto(b"last", (host, PORT))


def cancelling_client(server):
    """The server has no cable."""
    s, host = rds(0), socket.gethostbyname(server)
    s.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 5000)
    fails(errno.EMSGSIZE, s.sendto, BULK[:5001], (host, PORT))
    s.sendto(BULK[:5000], (host, PORT))
    fails(errno.EAGAIN, s.sendto, b"x", socket.MSG_DONTWAIT, (host, PORT))
    s.setsockopt(SOL_RDS, CANCEL_SENT_TO, struct.pack("H", socket.AF_INET) + struct.pack(">H4s8x", PORT, socket.inet_aton(host)))
    s.sendto(b"x", socket.MSG_DONTWAIT, (host, PORT))


globals()[sys.argv[1]](*sys.argv[2:])
