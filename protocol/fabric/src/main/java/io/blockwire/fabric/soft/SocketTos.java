package io.blockwire.fabric.soft;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.rdma.PathSettings;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.net.Inet6Address;

/** Gives an iWARP connection's socket its IP type of service (ToS), which IPv6 calls the traffic class. Stateless. */
final class SocketTos {
    private static final NativeFunction SET_OPTION =
            NativeFunction.of("setsockopt", libc_h.setsockopt$address(), libc_h.setsockopt$descriptor());

    private SocketTos() {}

    /** Sets the ToS, unless it is unset. TCP keeps the two ECN bits for itself. */
    static void apply(PathSettings path, TcpSocket socket) {
        if (path.tos() == PathSettings.UNSET) {
            return;
        }
        boolean ipv6 = socket.remoteAddress().getAddress() instanceof Inet6Address;
        try (Arena arena = Arena.ofConfined()) {
            SET_OPTION.checked(
                    socket.fd(),
                    ipv6 ? libc_h.IPPROTO_IPV6() : libc_h.IPPROTO_IP(),
                    ipv6 ? libc_h.IPV6_TCLASS() : libc_h.IP_TOS(),
                    arena.allocateFrom(ValueLayout.JAVA_INT, path.tos()).address(),
                    Integer.BYTES);
        }
    }
}
