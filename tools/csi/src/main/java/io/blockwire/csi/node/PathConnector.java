package io.blockwire.csi.node;

import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.HostSecrets;
import io.blockwire.csi.model.Names;
import io.blockwire.csi.model.Publication;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Connects the paths of one publication with nvme-cli. The caller must hold the volume's lock. Immutable. */
record PathConnector(String volumeId, Publication publication, HostSecrets secrets) {
    private static final Logger LOG = LoggerFactory.getLogger(PathConnector.class);

    /** Ends a connection attempt that hangs, which would keep the kernel from connecting any other volume. */
    private static final Duration CONNECT_LIMIT = Duration.ofSeconds(60);

    /** Leaves time for one lost SYN, which TCP sends again after 1 s. */
    private static final int PROBE_TIMEOUT_MS = 3000;

    /** With these the kernel reconnects every 2 s for ever, and holds I/O meanwhile. */
    private static final List<String> HOLD_IO = List.of("--ctrl-loss-tmo=-1", "--reconnect-delay=2");

    List<NvmeController> controllers() {
        return NvmeController.of(volumeId).stream()
                .filter(controller -> controller.belongsTo(publication))
                .toList();
    }

    boolean hasRightSecrets() {
        return secrets.keys().equals(publication.secretKeys());
    }

    /** Connects all paths that answer, of one transport: RDMA if any of its paths does. Throws if none does. */
    void connectFirst() {
        if (!hasRightSecrets()) {
            throw new InputException("the volume was attached with the Secret keys "
                    + new TreeSet<>(publication.secretKeys()) + ", but this node was given " + secrets.keys()
                    + "; name the same Secret for controller-publish, node-stage and node-publish in the StorageClass");
        }
        List<String> failures = new ArrayList<>();
        if (Sysfs.list("/sys/class/infiniband").findAny().isPresent()) {
            failures.addAll(connect(pathsOf(true)));
        }
        if (controllers().isEmpty()) {
            failures.addAll(connect(pathsOf(false)));
        }
        if (!controllers().isEmpty()) {
            failures.forEach(
                    failure -> LOG.warn("volume {} is connected without {}", volumeId, SafeText.printable(failure)));
        } else if (failures.isEmpty()) {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "the volume has only RDMA paths, and this node has no RDMA device");
        } else {
            throw new CsiException(
                    Status.Code.UNAVAILABLE,
                    "no path to the volume could be connected: " + String.join("; ", failures)
                            + ". If nvme has failed, the target may have refused the node, as it does after a change of"
                            + " the Secret or for an offline volume; `blockwire status` there says why"
                            + (secrets.tls() == null ? "" : ". TLS needs tlshd on the node"));
        }
    }

    /** Returns the paths that have no controller, of the transport in use. There are none once all are disconnected. */
    List<Address> missingPaths() {
        List<NvmeController> connected = controllers();
        return connected.isEmpty() || !hasMultipath()
                ? List.of()
                : pathsOf(connected.getFirst().path().needsRdma()).stream()
                        .filter(path -> connected.stream()
                                .noneMatch(controller -> controller.path().equals(path)))
                        .toList();
    }

    private List<Address> pathsOf(boolean rdma) {
        return publication.connect().addresses().stream()
                .filter(path -> path.needsRdma() == rdma)
                .toList();
    }

    /** Without the kernel's native multipath, each path would become a disk of its own. */
    private static boolean hasMultipath() {
        return Sysfs.read(Path.of("/sys/module/nvme_core/parameters/multipath")).equals("Y");
    }

    /** Connects paths, and describes those that have failed. */
    List<String> connect(List<Address> paths) {
        List<String> failures = new ArrayList<>();
        for (Address path : paths) {
            Optional<String> failure = hasMultipath() || controllers().isEmpty()
                    ? connect(path)
                    : Optional.of("the node's kernel has nvme_core.multipath off");
            failure.ifPresent(reason -> failures.add(path + " (" + reason + ")"));
        }
        return failures;
    }

    /** Returns why the path could not be connected, or empty if it is. */
    private Optional<String> connect(Address path) {
        String transport = path.needsRdma() ? "rdma" : "tcp";
        if (!Files.exists(Path.of("/sys/module/nvme_" + transport))) {
            Programs.Result modprobe = Programs.run("modprobe", "nvme-" + transport);
            if (modprobe.status() != 0) {
                return Optional.of(modprobe.failure());
            }
        }
        return probe(path).or(() -> {
            List<String> command = new ArrayList<>(List.of(
                    "nvme",
                    "connect",
                    "--transport=" + transport,
                    "--traddr=" + path.host(),
                    "--trsvcid=" + path.port(),
                    "--nqn=" + Names.subsystemOf(volumeId),
                    "--hostnqn=" + publication.host().nqn(),
                    "--hostid=" + publication.host().hostId(),
                    "--nr-io-queues=" + publication.connect().ioQueues()));
            command.addAll(HOLD_IO);
            Optional.ofNullable(secrets.host()).ifPresent(secret -> command.add("--dhchap-secret=" + secret.reveal()));
            Optional.ofNullable(secrets.target())
                    .ifPresent(secret -> command.add("--dhchap-ctrl-secret=" + secret.reveal()));
            if (secrets.tls() != null) {
                TlsKeyring.insert(volumeId, publication.host(), secrets.tls());
                command.add("--tls");
            }
            return Optional.of(Programs.run(command, CONNECT_LIMIT))
                    .filter(result -> result.status() != 0)
                    .map(Programs.Result::failure);
        });
    }

    /**
     * Tries a TCP path with a socket. The kernel connects one controller at a time, so an address that does not answer
     * would hold up all volumes of the node for minutes.
     */
    private static Optional<String> probe(Address path) {
        if (path.needsRdma()) {
            return Optional.empty();
        }
        try (Socket _ = open(path)) {
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    static Socket open(Address path) throws IOException {
        Socket socket = new Socket(); // a failed connect closes it
        socket.connect(new InetSocketAddress(path.host(), path.port()), PROBE_TIMEOUT_MS);
        socket.setSoTimeout(PROBE_TIMEOUT_MS);
        return socket;
    }
}
