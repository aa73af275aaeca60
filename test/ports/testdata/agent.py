"""Evaluates each line of its input, and prints the value or the name of the errno. P is the test's port."""
import errno, itertools, os, select, sys, threading
from socket import *

P = int(sys.argv[1])
TCP, UDP = SOCK_STREAM, SOCK_DGRAM
setdefaulttimeout(60)


def new(kind, address, *options):
    s = socket(AF_INET6 if ":" in address else AF_INET, kind)
    for option in options:
        s.setsockopt(IPPROTO_IPV6 if option == IPV6_V6ONLY else SOL_SOCKET, option, 1)
    return s


def bound(kind, address, *options, port=P):
    s = new(kind, address, *options)
    s.bind((address, port))
    return s


def answer(s):
    """Tells each client the host's name, the client's address and, over TCP, the address that it reached."""
    s.settimeout(None)
    while s.type == UDP:
        peer = s.recvfrom(100)[1]
        s.sendto(f"{gethostname()} {peer[0]}".encode(), peer)
    while True:
        c, peer = s.accept()
        with c:
            c.sendall(f"{gethostname()} {peer[0]} {show(c.getsockname())}".encode())
            c.recv(1)


def listening(kind, address, *options, port=P):
    s = bound(kind, address, *options, port=port)
    if kind == TCP:
        s.listen()
    return s


def serve(kind, address, *options, port=P):
    s = listening(kind, address, *options, port=port)
    threading.Thread(target=answer, args=[s], daemon=True).start()
    return s.getsockname()[1] if port == 0 else show(s.getsockname())


def serve_in_child(address):
    """The child ends when the returned pipe is closed."""
    s, (ending, end) = listening(TCP, address, SO_REUSEADDR), os.pipe()
    if os.fork() == 0:
        os.close(end)
        threading.Thread(target=answer, args=[s], daemon=True).start()
        os.read(ending, 1)
        os._exit(0)
    s.close()
    return end


def join(s, group):
    s.setsockopt(IPPROTO_IP, IP_ADD_MEMBERSHIP, inet_aton(group) + inet_aton("0.0.0.0"))


def join6(s, group):
    s.setsockopt(IPPROTO_IPV6, IPV6_JOIN_GROUP, inet_pton(AF_INET6, group) + if_nametoindex("eth0").to_bytes(4, sys.byteorder))


def show(name):
    return f"{name[0]}:{'P' if name[1] == P else name[1]}"


def call(address, port=P, timeout=None):
    with new(TCP, address) as s:
        s.settimeout(timeout)
        s.connect((address, port))
        return f"{s.recv(100).decode()} at {show(s.getpeername())}"


def ask(address, port=P, connected=False, s=None):
    with s or new(UDP, address) as s:
        if connected:
            s.connect((address, port))
            s.send(b"?")
        else:
            s.sendto(b"?", (address, port))
        text, peer = s.recvfrom(100)
        return f"{text.decode()} from {show(peer) if port == P else peer[0]}"


def first_to_arrive(s, *addresses):
    """Sends each address a datagram that names it, and returns the first that s gets."""
    for address in addresses:
        new(UDP, address).sendto(address.encode(), (address, s.getsockname()[1]))
    return s.recv(100).decode()


def outcome(f):
    try:
        return f()
    except OSError as e:
        return errno.errorcode.get(e.errno, repr(e))


def second_binds(own):
    """Tries each pair of names and options on one port."""
    names = [("0.0.0.0",), (own,), ("127.0.0.1",), ("::",), ("::", IPV6_V6ONLY), ("::1",)]
    options = [(), (SO_REUSEADDR,), (SO_REUSEPORT,)]
    results = []
    for kind, a, b, x, y in itertools.product([TCP, UDP], names, names, options, options):
        with listening(kind, *a, *x):
            results.append(f"{kind.name},{a},{x},{b},{y}={outcome(lambda: listening(kind, *b, *y).close())}")
    return ";".join(results)


for line in sys.stdin:
    print(outcome(lambda: eval(line, globals())), flush=True)
