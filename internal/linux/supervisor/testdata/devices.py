"""Checks, from inside a host, how files and devices behave. The argument names the check."""
import concurrent.futures, ctypes, errno, fcntl, mmap, os, resource, select, signal, socket, stat, subprocess, sys, tempfile, threading, time

TOY = "/sys/class/toy/toy0/"
PEEK, EVENTS, SLOW, IS_EVENT, AWAITED = range(0x1001, 0x1006)
libc = ctypes.CDLL(None, use_errno=True)


def device(name, flags=0):
    return os.open("/dev/toy/" + name, os.O_RDWR | flags)


def attribute(name):
    with open(TOY + name) as f:
        return f.read().strip()


def fails(code, call, *args):
    try:
        call(*args)
    except OSError as e:
        assert e.errno == code, e
    else:
        raise AssertionError(f"{call} succeeded")


def until(holds):
    while not holds():
        time.sleep(0.002)


def in_child(call):
    pid = os.fork()
    if pid == 0:
        call()
        os._exit(0)
    return pid


def messages():
    fd = device("queue")
    assert stat.S_ISCHR(os.fstat(fd).st_mode) and os.fstat(fd).st_rdev == os.makedev(231, 1)
    assert select.select([fd], [fd], [], 0) == ([], [fd], [])
    os.write(fd, b"hello")
    assert select.select([fd], [], [], 0)[0] == [fd]
    fails(errno.ENOSPC, os.read, fd, 2)
    assert os.read(fd, 10) == b"hello"
    assert select.select([fd], [], [], 0)[0] == []
    os.set_blocking(fd, False)
    fails(errno.EAGAIN, os.read, fd, 10)
    assert libc.write(fd, ctypes.c_void_p(8), 5) == -1 and ctypes.get_errno() == errno.EFAULT
    os.close(fd)
    assert attribute("open") == "0"


def waiting():
    fd = device("queue")
    threading.Timer(0.05, os.write, (fd, b"late")).start()
    assert os.read(fd, 10) == b"late"


def interruption():
    fd, buffer = device("queue"), ctypes.create_string_buffer(10)
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.03, 0.03)
    assert libc.read(fd, buffer, 10) == -1 and ctypes.get_errno() == errno.EINTR
    signal.siginterrupt(signal.SIGALRM, False)
    in_child(lambda: (time.sleep(0.15), os.write(fd, b"restart")))
    assert libc.read(fd, buffer, 10) == 7
    signal.setitimer(signal.ITIMER_REAL, 0)


def killed_reader():
    fd = device("queue")
    pid = in_child(lambda: os.read(fd, 10))
    time.sleep(0.05)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    os.write(fd, b"mine")
    assert os.read(fd, 10) == b"mine"
    os.close(fd)
    until(lambda: attribute("open") == "0")


def mapping():
    fd = device("memory")
    memory = mmap.mmap(fd, 4096)
    memory[0] = 42
    assert fcntl.ioctl(fd, PEEK) == 42
    fails(errno.EPERM, os.ftruncate, fd, 0)
    os.close(fd)
    time.sleep(0.02)
    assert attribute("open") == "1"
    memory.close()
    until(lambda: attribute("open") == "0")


def page_that_was_unmapped():
    fd = device("memory")
    mmap.mmap(fd, 4096).close()
    assert fcntl.ioctl(fd, AWAITED) == 0
    with concurrent.futures.ThreadPoolExecutor(1) as other:
        other.submit(lambda: mmap.mmap(fd, 4096).close()).result()
        assert fcntl.ioctl(fd, AWAITED) == 1
        assert other.submit(fcntl.ioctl, fd, AWAITED).result() == 0


def duplicates():
    fd = device("queue")
    copy = os.dup(fd)
    os.close(fd)
    os.waitpid(in_child(lambda: os.write(copy, b"fork")), 0)
    subprocess.run([sys.executable, "-c", f"import os; os.write({copy}, b'exec')"], pass_fds=[copy], check=True)
    assert [os.read(copy, 10), os.read(copy, 10)] == [b"fork", b"exec"]
    keep = os.dup(copy)
    reader, writer = os.pipe()
    os.dup2(writer, copy)
    os.write(copy, b"plain")
    assert os.read(reader, 10) == b"plain" and select.select([keep], [], [], 0)[0] == []


def crowded():
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (2000, hard))
    for reader, writer in [os.pipe() for _ in range(600)]:
        os.write(writer, b"x")
        assert os.read(reader, 1) == b"x"
    fd = device("queue")
    os.write(fd, b"high")
    assert os.read(fd, 10) == b"high" and attribute("name") == "toy"


def low_limit():
    limit = (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, limit)
    fd = device("queue")
    os.write(fd, b"low")
    assert os.read(fd, 10) == b"low" and resource.getrlimit(resource.RLIMIT_NOFILE) == limit


def exclusive():
    fd = device("lock")
    fails(errno.EAGAIN, device, "lock", os.O_NONBLOCK)
    threading.Timer(0.05, os.close, (fd,)).start()
    os.close(device("lock"))
    until(lambda: attribute("open") == "0")


def events():
    fd = device("queue")
    pipe = fcntl.ioctl(fd, EVENTS)
    assert os.read(pipe, 10) == b"aacc"
    fcntl.ioctl(fd, IS_EVENT, pipe)
    fails(errno.EBADF, fcntl.ioctl, fd, IS_EVENT, 1)
    os.close(pipe)
    assert attribute("label") == "pipe closed"


def two_pipes_at_most():
    fd = device("queue")
    first, _ = fcntl.ioctl(fd, EVENTS), fcntl.ioctl(fd, EVENTS)
    fails(errno.ENFILE, fcntl.ioctl, fd, EVENTS)
    os.close(first)
    until(lambda: attribute("label") == "pipe closed")
    fcntl.ioctl(fd, EVENTS)
    fails(errno.ENFILE, fcntl.ioctl, fd, EVENTS)


def slow_call():
    fd = device("queue")
    threading.Timer(0.02, os.write, (fd, b"go on")).start()
    fcntl.ioctl(fd, SLOW)


def fresh_values():
    fd = os.open(TOY + "counter", os.O_RDONLY)
    first = int(os.read(fd, 20))
    assert os.read(fd, 20) == b""
    os.lseek(fd, 0, os.SEEK_SET)
    assert first < int(os.read(fd, 20)) < int(os.pread(fd, 20, 0))
    fails(errno.EBADF, os.write, fd, b"1")


def directories():
    fd = os.open(TOY, os.O_RDONLY)
    assert os.listdir(fd) == os.listdir(fd) and os.path.samestat(os.fstat(fd), os.stat(TOY))
    assert os.read(os.open("ports/1/lid", os.O_RDONLY, dir_fd=fd), 10) == b"0x7\n"
    assert os.path.samestat(os.stat("../..", dir_fd=fd), os.stat("/sys/devices"))
    dev = os.open("/dev", os.O_RDONLY)
    assert os.listdir(dev).count("toy") == os.listdir(dev).count("toy") == 1


def own_links():
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        for name, target in dict(toys="/sys/class/toy", again="toys/toy0/", sys="/sys", hosts="/etc/hosts", loop="loop").items():
            os.symlink(target, name)
        for path in "toys/toy0/name", home + "/again/name", "sys/class/toy/toy0/name", "./again/ports/../name":
            assert open(path).read() == "toy\n"
        assert os.listdir("toys") == ["toy0"] and os.path.isdir("toys") and os.readlink("toys") == "/sys/class/toy"
        assert stat.S_ISLNK(os.lstat("again").st_mode) and "alpha" in open("hosts").read()
        fails(errno.ELOOP, os.stat, "loop")
        fails(errno.ENOENT, os.stat, "toys/toy9")
        os.chdir("again")
        assert os.getcwd() == "/sys/devices/pci9999:00/toy0"


def links_that_have_just_appeared():
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        os.makedirs("plain/toys")
        os.symlink("/sys/class/toy", "toys")
        here = os.open(".", os.O_RDONLY)
        for enter in lambda: os.chdir(home), lambda: os.fchdir(here):
            os.chdir("plain")
            fails(errno.ENOENT, os.lstat, "toys/toy0")
            enter()
            assert os.path.islink("toys/toy0")
        in_here = dict(src_dir_fd=here, dst_dir_fd=here)
        for path in "new/toy0", home + "/new/toy0":
            for put_link in (
                lambda: os.symlink("toys", "new"),
                lambda: os.symlink("toys", "new", dir_fd=here),
                lambda: os.rename("spare", "new"),
                lambda: os.rename("spare", "new", **in_here),
                lambda: libc.link(b"spare", b"new"),
                lambda: os.link("spare", "new", follow_symlinks=False, **in_here),
            ):
                if not os.path.islink("spare"):
                    os.symlink("toys", "spare")
                os.mkdir("new")
                fails(errno.ENOENT, os.lstat, path)
                os.rmdir("new")
                put_link()
                assert os.path.islink(path)
                os.unlink("new")


def directories_under_signals():
    signal.signal(signal.SIGALRM, lambda *_: None)
    before = len(os.listdir("/proc/self/fd"))
    for i in range(300):
        signal.setitimer(signal.ITIMER_REAL, (1 + i % 30) * 1e-6)
        assert libc.chdir(TOY.encode()) == 0 and os.getcwd() == "/sys/devices/pci9999:00/toy0"
        os.chdir("/")
    until(lambda: signal.getitimer(signal.ITIMER_REAL)[0] == 0)
    assert len(os.listdir("/proc/self/fd")) == before and not signal.pthread_sigmask(signal.SIG_BLOCK, [])


def state_of(pid):
    with open(f"/proc/{pid}/stat") as f:
        return f.read().rpartition(")")[2].split()[0]


def child_handler():
    signal.signal(signal.SIGCHLD, lambda *_: None)
    (reader, _), parent = os.pipe(), os.getpid()
    reading = mmap.mmap(-1, 1)
    in_child(lambda: until(lambda: reading[0] and state_of(parent) == "S"))
    buffer = ctypes.create_string_buffer(1)
    read = libc.read
    reading[0] = 1
    assert read(reader, buffer, 1) == -1 and ctypes.get_errno() == errno.EINTR


def job_control():
    fd, progress = device("queue"), mmap.mmap(-1, 8)

    def work():
        os.setpgid(0, 0)
        reader = threading.Thread(target=os.read, args=(fd, 9))
        reader.start()
        while reader.is_alive():
            assert libc.access(b"/", 0) == 0
            progress[:] = (int.from_bytes(progress, "little") + 1).to_bytes(8, "little")

    pid = in_child(work)
    for stop in [signal.SIGSTOP, signal.SIGTSTP] * 10:
        before = progress[:]
        until(lambda: progress[:] != before)
        os.kill(pid, stop)
        assert os.WSTOPSIG(os.waitpid(pid, os.WUNTRACED)[1]) == stop
        before = progress[:]
        time.sleep(0.005)
        assert progress[:] == before
        os.kill(pid, signal.SIGCONT)
        assert os.WIFCONTINUED(os.waitpid(pid, os.WCONTINUED)[1])
    os.write(fd, b"end")
    assert os.waitpid(pid, 0)[1] == 0


def blocked_readers():
    fd, got = device("queue"), []
    readers = [threading.Thread(target=lambda: got.append(os.read(fd, 9))) for _ in range(100)]
    for reader in readers:
        reader.start()
    for _ in readers:
        os.write(fd, b"one")
    for reader in readers:
        reader.join()
    assert got == [b"one"] * len(readers)


def low_descriptor():
    for name, error in ("queue", errno.EBADF), ("memory", errno.EPERM):
        fd = device(name)
        os.dup2(fd, 50)
        os.close(fd)
        assert attribute("open") == "1"
        fails(error, os.write, 50, bytes(32))
        os.write(os.dup2(50, fd), bytes(32))
        os.close(fd)
        os.close(50)
        until(lambda: attribute("open") == "0")


def netlink():
    fails(errno.EPROTONOSUPPORT, socket.socket, socket.AF_NETLINK, socket.SOCK_RAW, 20)
    socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE).close()


globals()[sys.argv[1]]()
