package io.blockwire.csi;

import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Serves the Identity service and one other on a Unix domain socket. Each call has its own thread. Thread-safe. */
public final class CsiServer implements AutoCloseable {
    static {
        // Java's own sockets are used, so gRPC need not unpack and load Netty's native library.
        System.setProperty("io.grpc.netty.shaded.io.netty.transport.noNative", "true");
    }

    private final EventLoopGroup sockets = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    private final Server server;

    public CsiServer(Path socket, ServerServiceDefinition service) throws IOException {
        if (Files.exists(socket)
                && Files.readAttributes(socket, BasicFileAttributes.class).isOther()) {
            Files.delete(socket); // a killed driver has left it
        }
        server = NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null) // such a socket lacks the option
                .bossEventLoopGroup(sockets)
                .workerEventLoopGroup(sockets)
                .addService(IdentityService.definition())
                .addService(service)
                .build()
                .start();
    }

    void awaitClose() throws InterruptedException {
        server.awaitTermination();
    }

    /** Ends all calls at once. Each can be repeated from any step. */
    @Override
    public void close() {
        server.shutdownNow();
        Future<?> _ = sockets.shutdownGracefully(0, 0, TimeUnit.SECONDS);
    }
}
