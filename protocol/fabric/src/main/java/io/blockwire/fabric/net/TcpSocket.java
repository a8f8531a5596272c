package io.blockwire.fabric.net;

import io.blockwire.bindings.libc.iovec;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.bindings.libc.sockaddr_storage;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Downcalls;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FileDescriptors;
import io.blockwire.fabric.linux.LibcCalls;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.linux.SocketAddresses;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking TCP socket, called through libc. Reads and writes allocate nothing. Not thread-safe: one thread at a
 * time may read or write it.
 */
public final class TcpSocket implements ByteStream, Resource {
    /**
     * The result of a read or write when the peer has closed or reset the connection. Any other failure is returned as
     * a negated errno.
     */
    public static final long CLOSED = Long.MIN_VALUE;

    /** The result of {@link #peek} when no input has arrived. */
    public static final long NO_INPUT = Long.MAX_VALUE;

    /** The size of a {@code struct iovec}, in bytes. */
    public static final long IOVEC = iovec.sizeof();

    private static final long IOVEC_BASE = iovec.iov_base$offset();
    private static final long IOVEC_LENGTH = iovec.iov_len$offset();
    private static final int SOCKET_FLAGS = libc_h.SOCK_NONBLOCK() | libc_h.SOCK_CLOEXEC();
    private static final int BACKLOG = 1024;

    /** The byte of {@code struct tcp_info} whose low half is {@code tcpi_snd_wscale}. jextract binds no bit field. */
    private static final int SND_WSCALE_OFFSET = 6;
    /** The offset of {@code tcpi_last_data_recv} in {@code struct tcp_info}. */
    private static final int LAST_DATA_RECV_OFFSET = 52;
    /** The most reads that {@link #discardInput} makes, so that a peer that keeps sending cannot hold the thread. */
    private static final int MAX_DISCARDS = 64;

    private static final NativeFunction SOCKET =
            NativeFunction.of("socket", libc_h.socket$address(), libc_h.socket$descriptor());
    private static final NativeFunction BIND =
            NativeFunction.of("bind", libc_h.bind$address(), libc_h.bind$descriptor());
    private static final NativeFunction LISTEN =
            NativeFunction.of("listen", libc_h.listen$address(), libc_h.listen$descriptor());
    private static final NativeFunction ACCEPT =
            NativeFunction.of("accept4", libc_h.accept4$address(), libc_h.accept4$descriptor());
    private static final NativeFunction CONNECT =
            NativeFunction.of("connect", libc_h.connect$address(), libc_h.connect$descriptor());
    private static final NativeFunction SHUTDOWN =
            NativeFunction.of("shutdown", libc_h.shutdown$address(), libc_h.shutdown$descriptor());
    private static final NativeFunction SET_OPTION =
            NativeFunction.of("setsockopt", libc_h.setsockopt$address(), libc_h.setsockopt$descriptor());
    private static final NativeFunction GET_OPTION =
            NativeFunction.of("getsockopt", libc_h.getsockopt$address(), libc_h.getsockopt$descriptor());
    private static final NativeFunction GET_NAME =
            NativeFunction.of("getsockname", libc_h.getsockname$address(), libc_h.getsockname$descriptor());
    private static final MemorySegment IOCTL = libc_h.ioctl.address();
    private static final MemorySegment READV = libc_h.readv$address();
    private static final MemorySegment RECV = libc_h.recv$address();
    private static final MemorySegment SETSOCKOPT = libc_h.setsockopt$address();
    /** The JVM ignores SIGPIPE, so writes need no {@code sendmsg} with MSG_NOSIGNAL. */
    private static final MemorySegment WRITEV = libc_h.writev$address();

    private final int fd;
    private final InetSocketAddress remote;
    private final MemorySegment callState = Downcalls.callState(Arena.ofAuto());
    private final MemorySegment oneIovec = iovec.allocate(Arena.ofAuto());
    private boolean closed;

    private TcpSocket(int fd, InetSocketAddress remote) {
        this.fd = fd;
        this.remote = remote;
    }

    /**
     * Opens a listening socket. An IPv6 socket is IPv6-only, so that another socket can listen on the IPv4 wildcard
     * address with the same port.
     */
    static TcpSocket listen(InetSocketAddress address) {
        return open(address, (socket, name) -> {
            socket.set(libc_h.SOL_SOCKET(), libc_h.SO_REUSEADDR());
            if (address.getAddress() instanceof Inet6Address) {
                socket.set(libc_h.IPPROTO_IPV6(), libc_h.IPV6_V6ONLY());
            }
            BIND.checked(socket.fd, name.address(), name.byteSize());
            LISTEN.checked(socket.fd, BACKLOG);
        });
    }

    /** Starts connecting. When the socket becomes writable, {@link #error} tells whether the connection succeeded. */
    public static TcpSocket connect(InetSocketAddress address) {
        return open(address, (socket, name) -> {
            socket.setOptions();
            NativeFunction.Result result = CONNECT.call(socket.fd, name.address(), name.byteSize());
            if (result.value() != 0 && result.errno() != libc_h.EINPROGRESS()) {
                throw Errno.failure("connect", result.errno());
            }
        });
    }

    private static TcpSocket open(InetSocketAddress address, BiConsumer<TcpSocket, MemorySegment> setUp) {
        int family = address.getAddress() instanceof Inet6Address ? libc_h.AF_INET6() : libc_h.AF_INET();
        try (Arena arena = Arena.ofConfined();
                Closer undo = new Closer()) {
            TcpSocket socket = undo.add(
                    new TcpSocket((int) SOCKET.checked(family, libc_h.SOCK_STREAM() | SOCKET_FLAGS, 0), address));
            setUp.accept(socket, SocketAddresses.encode(address, arena));
            Closer _ = undo.transfer();
            return socket;
        }
    }

    /**
     * Returns the next connection, or null if none is pending. Throws if the process is out of descriptors or memory.
     */
    @Nullable
    TcpSocket accept() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = sockaddr_storage.allocate(arena);
            NativeFunction.Result result = ACCEPT.call(fd, name.address(), lengthOf(name, arena), SOCKET_FLAGS);
            if (result.value() >= 0) {
                TcpSocket socket = new TcpSocket((int) result.value(), SocketAddresses.decode(name));
                socket.setOptions();
                return socket;
            } else if (result.errno() == Errno.EAGAIN || result.errno() == libc_h.ECONNABORTED()) {
                return null;
            }
            throw Errno.failure("accept4", result.errno());
        }
    }

    /**
     * Sets TCP_NODELAY and SO_KEEPALIVE. Nagle's algorithm is not needed, because callers batch their own writes. TCP
     * keep-alive eventually detects a vanished peer, even on a connection that has no keep-alive timer of its own.
     */
    private void setOptions() {
        set(libc_h.IPPROTO_TCP(), libc_h.TCP_NODELAY());
        set(libc_h.SOL_SOCKET(), libc_h.SO_KEEPALIVE());
    }

    private void set(int level, int option) {
        set(level, option, 1);
    }

    private void set(int level, int option, int value) {
        try (Arena arena = Arena.ofConfined()) {
            SET_OPTION.call(
                    fd,
                    level,
                    option,
                    arena.allocateFrom(ValueLayout.JAVA_INT, value).address(),
                    Integer.BYTES);
        }
    }

    private int get(int level, int option) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment value = arena.allocate(ValueLayout.JAVA_INT);
            GET_OPTION.call(fd, level, option, value.address(), lengthOf(value, arena));
            return value.get(ValueLayout.JAVA_INT, 0);
        }
    }

    private static long lengthOf(MemorySegment value, Arena arena) {
        return arena.allocateFrom(ValueLayout.JAVA_INT, (int) value.byteSize()).address();
    }

    public int fd() {
        return fd;
    }

    /** Returns and clears the socket's pending errno (SO_ERROR), or returns 0 if there is none. */
    public int error() {
        return get(libc_h.SOL_SOCKET(), libc_h.SO_ERROR());
    }

    /** Returns the TCP maximum segment size, in bytes. */
    public int segmentSize() {
        return get(libc_h.IPPROTO_TCP(), libc_h.TCP_MAXSEG());
    }

    /** Returns whether the peer can ever offer a receive window of more than 64 KiB. */
    public boolean hasPeerWindowScale() {
        return (tcpInfo().get(SND_WSCALE_OFFSET) & 0x0F) != 0;
    }

    /** Returns the time since the kernel last received data on this socket, whether or not that has been read. */
    public long msSinceLastInput() {
        return Integer.toUnsignedLong(tcpInfo().getInt(LAST_DATA_RECV_OFFSET));
    }

    private ByteBuffer tcpInfo() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment info = arena.allocate(LAST_DATA_RECV_OFFSET + Integer.BYTES);
            GET_OPTION.call(fd, libc_h.IPPROTO_TCP(), libc_h.TCP_INFO(), info.address(), lengthOf(info, arena));
            return ByteBuffer.wrap(info.toArray(ValueLayout.JAVA_BYTE)).order(ByteOrder.nativeOrder());
        }
    }

    public InetSocketAddress localAddress() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = sockaddr_storage.allocate(arena);
            GET_NAME.checked(fd, name.address(), lengthOf(name, arena));
            return SocketAddresses.decode(name);
        }
    }

    public InetSocketAddress remoteAddress() {
        return remote;
    }

    public static void putIovec(long at, long address, long length) {
        Memory.putLong(at + IOVEC_BASE, address);
        Memory.putLong(at + IOVEC_LENGTH, length);
    }

    public static long iovecAddress(long at) {
        return Memory.getLong(at + IOVEC_BASE);
    }

    public static long iovecLength(long at) {
        return Memory.getLong(at + IOVEC_LENGTH);
    }

    @Override
    public int available() {
        long result = LibcCalls.withErrno(IOCTL, callState, fd, libc_h.FIONREAD(), oneIovec.address(), 0, 0);
        return (int) result == 0 ? Memory.getInt(oneIovec.address()) : 0;
    }

    /** Makes the socket count as full once it holds this many bytes that it has not sent (TCP_NOTSENT_LOWAT). */
    public void limitUnsentBytes(int bytes) {
        set(libc_h.IPPROTO_TCP(), libc_h.TCP_NOTSENT_LOWAT(), bytes);
    }

    /** Sends the ACK that the kernel may be delaying (TCP_QUICKACK). */
    public void acknowledgeNow() {
        Memory.putInt(oneIovec.address(), 1);
        long _ = LibcCalls.plain(
                SETSOCKOPT, fd, libc_h.IPPROTO_TCP(), libc_h.TCP_QUICKACK(), oneIovec.address(), Integer.BYTES);
    }

    @Override
    public boolean hasBufferedInput() {
        return false;
    }

    /** Returns the next byte of input without consuming it, {@link #NO_INPUT}, or a negative failure. */
    public long peek() {
        long at = oneIovec.address();
        long result = LibcCalls.withErrno(RECV, callState, fd, at, 1, libc_h.MSG_PEEK(), 0);
        if (result >= 0) {
            return result == 0 ? CLOSED : Byte.toUnsignedInt(oneIovec.get(ValueLayout.JAVA_BYTE, 0));
        }
        long failure = failure();
        return failure == 0 ? NO_INPUT : failure;
    }

    /** Returns the number of bytes read, 0 if no input is available, or a negative failure (see {@link #CLOSED}). */
    public long read(long address, long length) {
        putIovec(oneIovec.address(), address, length);
        return readv(oneIovec.address(), 1);
    }

    @Override
    public long readv(long iovecs, int count) {
        long result = LibcCalls.withErrno(READV, callState, fd, iovecs, count, 0, 0);
        return result > 0 ? result : result == 0 ? CLOSED : failure();
    }

    /**
     * Returns the number of bytes written, 0 if the send buffer is full, or a negative failure (see {@link #CLOSED}).
     */
    public long write(long address, long length) {
        putIovec(oneIovec.address(), address, length);
        return writev(oneIovec.address(), 1);
    }

    @Override
    public long writev(long iovecs, int count) {
        long result = LibcCalls.withErrno(WRITEV, callState, fd, iovecs, count, 0, 0);
        return result >= 0 ? result : failure();
    }

    /**
     * Converts errno to the result of a read or write. A reset counts as an ordinary close, because Linux's NVMe host
     * closes its connections with a reset.
     */
    private long failure() {
        int errno = Downcalls.errno(callState);
        if (errno == Errno.EAGAIN || errno == Errno.EINTR) {
            return 0;
        }
        return errno == libc_h.ECONNRESET() || errno == libc_h.EPIPE() ? CLOSED : -errno;
    }

    /** Returns a message for the negative result of a read or write. */
    public static String describe(long failure) {
        return failure == CLOSED ? "the peer disconnected" : Errno.text((int) -failure);
    }

    @Override
    public String failureText(long failure) {
        return describe(failure);
    }

    @Override
    public void finishOutput() {
        SHUTDOWN.call(fd, libc_h.SHUT_WR());
    }

    @Override
    public void discardInput(long scratch, int length) {
        int reads = 0;
        while (reads < MAX_DISCARDS && read(scratch, length) == length) {
            reads++;
        }
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            FileDescriptors.close(fd);
        }
    }
}
