package io.blockwire.tools.doctor;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.provider.RdmaProviderKind;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePairFactory;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import io.blockwire.target.config.Limits;
import io.blockwire.tools.host.RdmaDeviceAddresses;
import io.blockwire.wire.text.SafeText;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * The doctor's check of the send queue depth and SGE count that each RDMA device grants. It creates a QP as the target
 * would, because adapters report these sizes in no other way. Stateless.
 */
final class QueuePairChecks {
    private static final int RESOLVE_TIMEOUT_MS = 2000;
    /** The depth of the trial QP's CQ and receive queue. Only the send queue's size is under test. */
    private static final int QUEUE_ENTRIES = 64;

    private QueuePairChecks() {}

    static List<Finding> run(RdmaPortChecks ports) {
        SendQueueShape requested = RdmaTuning.Preset.NVMEOF.tuning().ioShape(Limits.DEFAULT_QUEUE_DEPTH);
        try (RdmaProvider provider = RdmaProviderKind.VERBS.open()) {
            Map<String, InetAddress> addresses = RdmaDeviceAddresses.of(provider);
            return provider.devices().stream()
                    .map(device -> device.info().name())
                    .sorted()
                    .map(name -> addresses.containsKey(name)
                            ? probe(provider, name, addresses.get(name), requested)
                            : withoutAddress(ports, name))
                    .toList();
        } catch (FabricException e) {
            return List.of(Finding.problem(
                    "the RDMA devices cannot be used: "
                            + String.valueOf(e.getMessage()).replaceFirst(";.*", ""),
                    "sudo apt install librdmacm1 ibverbs-providers rdma-core && sudo modprobe -a ib_uverbs rdma_ucm"));
        }
    }

    private static Finding withoutAddress(RdmaPortChecks ports, String name) {
        Path device = ports.sys().resolve("class/infiniband").resolve(name);
        String netdev =
                RdmaPortChecks.interfaceOf(device, device.resolve("ports/1")).orElse("LINK");
        return Finding.advice(
                name + " has no IPv4 address on an interface that is up, so QP creation was not tested",
                "sudo ip address add ADDRESS/24 dev " + SafeText.shellWord(netdev));
    }

    private static Finding probe(RdmaProvider provider, String name, InetAddress address, SendQueueShape requested) {
        try (Closer resources = new Closer()) {
            ConnectionManager manager = resources.add(provider.openManager());
            CmEndpoint endpoint = resources.add(manager.resolve(new InetSocketAddress(address, 1), RESOLVE_TIMEOUT_MS));
            awaitRoute(manager, endpoint);
            RdmaDevice device = endpoint.device();
            ProtectionDomain pd = resources.add(device.allocatePd());
            CompletionQueue cq = resources.add(device.createCq(QUEUE_ENTRIES, 0));
            int receiveSges = Math.min(2, device.info().maxSges());
            SharedReceiveQueue srq = device.info().maxSrqDepth() < QUEUE_ENTRIES
                    ? null
                    : resources.add(pd.createSrq(QUEUE_ENTRIES, receiveSges));
            SendQueueShape granted = resources
                    .add(QueuePairFactory.create(
                            endpoint,
                            new QueuePairSpec(pd, cq, srq, QUEUE_ENTRIES, receiveSges, false, _ -> {}),
                            requested,
                            1))
                    .granted();
            String text = name + " at " + address.getHostAddress() + " grants a send queue of " + granted.depth()
                    + " x " + granted.sges() + " SGEs, for a request of " + requested.depth() + " x "
                    + requested.sges();
            return granted.depth() >= requested.depth()
                    ? Finding.ok(text)
                    : Finding.advice(
                            text + "; request only the depth that hosts can use",
                            "blockwire serve --rdma-preset many-hosts ...");
        } catch (FabricException e) {
            return Finding.problem(
                    name + " cannot create a QP: " + e.getMessage(),
                    e.errno() == Errno.ENOMEM
                            ? MemoryChecks.RAISE_MEMLOCK
                            : "sudo dmesg | grep -i " + SafeText.shellWord(name));
        }
    }

    private static void awaitRoute(ConnectionManager manager, CmEndpoint endpoint) {
        CompletableFuture<CmEndpoint.Event> first = new CompletableFuture<>();
        endpoint.onEvent(first::complete);
        FdWaiter readiness = new FdWaiter();
        for (int i = 0; i < RESOLVE_TIMEOUT_MS / 10 && !first.isDone(); i++) {
            readiness.awaitReadable(manager.fd(), 50);
            manager.dispatch();
        }
        if (!(first.getNow(null) instanceof CmEndpoint.Resolved)) {
            throw new FabricException("the device has no route to its own address");
        }
    }
}
