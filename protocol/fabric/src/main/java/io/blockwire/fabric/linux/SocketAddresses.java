package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.bindings.libc.sockaddr_in;
import io.blockwire.bindings.libc.sockaddr_in6;
import io.blockwire.bindings.libc.sockaddr_storage;
import io.blockwire.fabric.FabricException;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.SafeText;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteOrder;
import java.util.regex.Pattern;

/** Conversions between {@link Address}, Java's {@link InetSocketAddress} and C's {@code sockaddr}. Stateless. */
public final class SocketAddresses {
    private static final ValueLayout.OfShort PORT = ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
    private static final Pattern ZERO_GROUPS = Pattern.compile("(?:^|:)0(?::0)+(?::|$)");

    private SocketAddresses() {}

    public static InetSocketAddress resolve(Address address) {
        try {
            return new InetSocketAddress(InetAddress.getByName(address.host()), address.port());
        } catch (UnknownHostException e) {
            throw new FabricException("cannot resolve " + SafeText.quoted(address.host()) + "; give an IP address");
        }
    }

    /**
     * Converts a socket address to an {@link Address} whose host is a numeric IP address. An IPv6 zone is dropped,
     * because it means nothing on another machine.
     */
    public static Address numeric(Address.Scheme scheme, InetSocketAddress address) {
        String host = address.getAddress().getHostAddress().replaceFirst("%.*", "");
        return new Address(scheme, ZERO_GROUPS.matcher(host).replaceFirst("::"), address.getPort());
    }

    /** Allocates a {@code sockaddr_storage} that holds the address. */
    public static MemorySegment encode(InetSocketAddress address, Arena arena) {
        MemorySegment out = sockaddr_storage.allocate(arena);
        MemorySegment host = MemorySegment.ofArray(address.getAddress().getAddress());
        out.set(PORT, sockaddr_in.sin_port$offset(), (short) address.getPort());
        if (address.getAddress() instanceof Inet6Address v6) {
            sockaddr_in6.sin6_family(out, (short) libc_h.AF_INET6());
            sockaddr_in6.sin6_addr(out).copyFrom(host);
            sockaddr_in6.sin6_scope_id(out, v6.getScopeId());
        } else {
            sockaddr_in.sin_family(out, (short) libc_h.AF_INET());
            sockaddr_in.sin_addr(out).copyFrom(host);
        }
        return out;
    }

    public static InetSocketAddress decode(MemorySegment in) {
        MemorySegment host =
                sockaddr_in.sin_family(in) == libc_h.AF_INET6() ? sockaddr_in6.sin6_addr(in) : sockaddr_in.sin_addr(in);
        try {
            return new InetSocketAddress(
                    InetAddress.getByAddress(host.toArray(ValueLayout.JAVA_BYTE)),
                    Short.toUnsignedInt(in.get(PORT, sockaddr_in.sin_port$offset())));
        } catch (UnknownHostException e) {
            throw new IllegalStateException("an address of 4 or 16 bytes is always valid", e);
        }
    }

    /** Returns an exception that explains why listening on {@code address} failed, and what to do about it. */
    public static FabricException listenFailure(Address address, FabricException cause) {
        int errno = cause.errno();
        String reason;
        if (errno == Errno.EADDRINUSE) {
            reason = "the port is in use; stop the program that has it, or choose another port";
        } else if (errno == Errno.EADDRNOTAVAIL) {
            reason = "this machine has no such address; `ip address` lists those it has";
        } else if (errno == Errno.ENODEV) {
            reason = "no RDMA device has that address; `rdma link` and `ip address` list those that do";
        } else if (errno == libc_h.EAFNOSUPPORT()) {
            reason = "this machine has no IPv6; listen on an IPv4 address";
        } else if (errno == Errno.EACCES) {
            reason = "a port below 1024 needs privileges; choose a higher one";
        } else {
            reason = String.valueOf(cause.getMessage());
        }
        return new FabricException("cannot listen on " + address + ": " + reason, errno);
    }

    /**
     * Returns whether listening failed because the IP address or its RDMA device is absent. Either may appear later.
     */
    public static boolean isAddressUnavailable(FabricException failure) {
        return failure.errno() == Errno.EADDRNOTAVAIL || failure.errno() == Errno.ENODEV;
    }
}
