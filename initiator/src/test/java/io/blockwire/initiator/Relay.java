package io.blockwire.initiator;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.wire.nvme.VolumeUri;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Stands between the initiator and a target over TCP, and can cut, silence or falsify what passes. */
final class Relay implements Resource {
    private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final VolumeUri behind;

    /** Sees each PDU from the target, and returns false to drop it. */
    volatile Predicate<ByteBuffer> toHost = _ -> true;

    volatile boolean silent;

    Relay(String uri) throws IOException {
        behind = VolumeUri.parse(uri);
        Thread.ofPlatform().daemon().start(this::accept);
    }

    String uri() {
        return new VolumeUri(behind.address().withPort(server.getLocalPort()), behind.nqn(), behind.nsid()).toString();
    }

    private void accept() {
        while (!server.isClosed()) {
            try {
                Socket host = server.accept();
                sockets.add(host);
                Socket target = new Socket(
                        InetAddress.getLoopbackAddress(), behind.address().port());
                sockets.add(target);
                Thread.ofPlatform().daemon().start(() -> pass(host, target, _ -> true));
                Thread.ofPlatform().daemon().start(() -> pass(target, host, pdu -> toHost.test(pdu)));
            } catch (IOException e) {
                cut();
            }
        }
    }

    private void pass(Socket from, Socket to, Predicate<ByteBuffer> filter) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            DataInputStream in = new DataInputStream(new BufferedInputStream(from.getInputStream()));
            while (true) {
                long common = Long.reverseBytes(in.readLong());
                ByteBuffer pdu = RawPdus.fields((int) (common >>> 32)).putLong(common);
                in.readFully(pdu.array(), 8, pdu.remaining());
                if (!silent && filter.test(pdu)) {
                    to.getOutputStream().write(pdu.array());
                }
            }
        } catch (IOException e) {
            sockets.removeAll(List.of(from, to));
        }
    }

    /** Ends the connections that there are. New ones still pass. */
    void cut() {
        for (Socket socket : List.copyOf(sockets)) {
            try {
                socket.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    @Override
    public void close() {
        try (ServerSocket _ = server) {
            cut();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
