package io.blockwire.tools.doctor;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.provider.ProviderKind;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.Endpoint;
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

/** Makes a QP on each device as the target would, since adapters tell what they grant in no other way. */
final class ShapeChecks {
    private static final int RESOLVE_MS = 2000;
    private static final int ENTRIES = 64;

    private ShapeChecks() {}

    static List<Finding> run(PortChecks ports) {
        SendQueueShape asked = RdmaTuning.Preset.NVMEOF.tuning().ioShape(Limits.DEFAULT_QUEUE_DEPTH);
        try (RdmaProvider provider = ProviderKind.VERBS.open()) {
            Map<String, InetAddress> addresses = RdmaDeviceAddresses.of(provider);
            return provider.devices().stream()
                    .map(device -> device.info().name())
                    .sorted()
                    .map(name -> addresses.containsKey(name)
                            ? probe(provider, name, addresses.get(name), asked)
                            : withoutAddress(ports, name))
                    .toList();
        } catch (FabricException e) {
            return List.of(Finding.problem(
                    "the devices cannot be used: "
                            + String.valueOf(e.getMessage()).replaceFirst(";.*", ""),
                    "sudo apt install librdmacm1 ibverbs-providers rdma-core && sudo modprobe -a ib_uverbs rdma_ucm"));
        }
    }

    private static Finding withoutAddress(PortChecks ports, String name) {
        Path device = ports.sys().resolve("class/infiniband").resolve(name);
        String link = PortChecks.linkOf(device, device.resolve("ports/1")).orElse("LINK");
        return Finding.advice(
                name + " has no IPv4 address on a link that is up, so its queues were not tried",
                "sudo ip address add ADDRESS/24 dev " + SafeText.shellWord(link));
    }

    private static Finding probe(RdmaProvider provider, String name, InetAddress address, SendQueueShape asked) {
        try (Closer all = new Closer()) {
            ConnectionManager manager = all.add(provider.openManager());
            Endpoint endpoint = all.add(manager.resolve(new InetSocketAddress(address, 1), RESOLVE_MS));
            awaitRoute(manager, endpoint);
            RdmaDevice device = endpoint.device();
            ProtectionDomain pd = all.add(device.allocatePd());
            CompletionQueue cq = all.add(device.createCq(ENTRIES));
            SharedReceiveQueue srq = device.info().maxSrqDepth() < ENTRIES ? null : all.add(pd.createSrq(ENTRIES, 2));
            SendQueueShape granted = all.add(QueuePairFactory.create(
                            endpoint, new QueuePairSpec(pd, cq, srq, ENTRIES, 2, false, _ -> {}), asked, 1))
                    .granted();
            String text = name + " at " + address.getHostAddress() + " grants a send queue of " + granted.depth()
                    + " x " + granted.sges() + " SGEs, for " + asked.depth() + " x " + asked.sges();
            return granted.depth() >= asked.depth()
                    ? Finding.ok(text)
                    : Finding.advice(
                            text + "; ask only for what hosts can use", "blockwire serve --rdma-preset many-hosts ...");
        } catch (FabricException e) {
            return Finding.problem(
                    name + " makes no queue: " + e.getMessage(),
                    e.errno() == Errno.ENOMEM
                            ? MemoryChecks.RAISE_MEMLOCK
                            : "sudo dmesg | grep -i " + SafeText.shellWord(name));
        }
    }

    private static void awaitRoute(ConnectionManager manager, Endpoint endpoint) {
        CompletableFuture<Endpoint.Event> first = new CompletableFuture<>();
        endpoint.onEvent(first::complete);
        FdWaiter readiness = new FdWaiter();
        for (int i = 0; i < RESOLVE_MS / 10 && !first.isDone(); i++) {
            readiness.awaitReadable(manager.fd(), 50);
            manager.dispatch();
        }
        if (!(first.getNow(null) instanceof Endpoint.Resolved)) {
            throw new FabricException("it finds no route to its own address");
        }
    }
}
