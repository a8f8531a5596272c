package io.blockwire.tools.doctor;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.core.IoQueue;
import io.blockwire.initiator.core.NvmeBlockDevice;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * {@code blockwire doctor --self-test}: runs verified loads through one RDMA device, and prints a report on the device
 * and on how it behaved. Each line is printed as soon as it is known, so that a hang leaves a useful report. It runs on
 * the main thread.
 */
final class SelfTest {
    private final RdmaProvider provider;
    private final InetAddress address;
    private final RdmaDevice device;
    private final PrintWriter out;
    private final List<String> fallbacks = new ArrayList<>();

    /** Finds the RDMA device that has {@code address}, and throws if there is none. */
    SelfTest(RdmaProvider provider, InetAddress address, PrintWriter out) {
        this.provider = provider;
        this.address = address;
        this.out = out;
        try (ConnectionManager manager = provider.openManager();
                ConnectionManager.Listener probe =
                        manager.listen(new InetSocketAddress(address, 0), (endpoint, _) -> endpoint.close())) {
            device = requireNonNull(probe.device());
        } catch (FabricException e) {
            if (e.errno() != Errno.ENODEV && e.errno() != Errno.EADDRNOTAVAIL) {
                throw e;
            }
            throw new FabricException("no RDMA device of this machine has the address " + address.getHostAddress()
                    + "; `blockwire doctor` lists the devices with their addresses");
        }
    }

    /** Parses the option's value. Throws unless it is an IP address that one interface can have. */
    static InetAddress parseAddress(String text) {
        try {
            InetAddress parsed = InetAddress.ofLiteral(text);
            if (!parsed.isAnyLocalAddress() && !parsed.isMulticastAddress()) {
                return parsed;
            }
        } catch (IllegalArgumentException e) {
            // The error below covers this case too.
        }
        throw new InputException("--self-test needs the IP address of one of this machine's RDMA ports, such as"
                + " 192.0.2.1, and not " + SafeText.quoted(text));
    }

    /** Prints the report, and returns whether every load passed. {@code sys} is the root of sysfs. */
    boolean run(Path sys, PathSettings path) throws IOException {
        AdapterFacts facts = new AdapterFacts(sys, device.info());
        facts.describe().forEach(this::print);
        facts.ports().forEach(finding -> print("Port", EnumNames.name(finding.level()) + ": " + finding.text()));
        print("Address", address.getHostAddress() + (path.tos() == PathSettings.UNSET ? "" : ", ToS " + path.tos()));
        Address listen = SocketAddresses.numeric(Address.Scheme.NVME_RDMA, new InetSocketAddress(address, 0));
        boolean passed;
        try (SelfTestRig rig = new SelfTestRig(provider, listen, path)) {
            passed = attempt("connect", () -> connect(rig));
            for (Map.Entry<String, SelfTestLoads.Load> load :
                    new SelfTestLoads(rig).all().entrySet()) {
                if (passed) {
                    passed = attempt(load.getKey(), load.getValue());
                } else {
                    print("not run", load.getKey());
                }
            }
        }
        if (device.remoteInvalidation().isRefused()) {
            fallbacks.add("plain Sends, because the driver refuses Send with Invalidate");
        }
        (fallbacks.isEmpty() ? List.of("none seen") : fallbacks).forEach(fallback -> print("Fallback", fallback));
        print("Result", (passed ? "PASSED" : "FAILED") + "; please send this report to Blockwire's maintainers");
        return passed;
    }

    private boolean attempt(String name, SelfTestLoads.Load load) {
        try {
            print("passed", name + ": " + load.run());
            return true;
        } catch (DeviceException | FabricException | InputException e) {
            print("FAILED", name + ": " + e.getMessage());
            return false;
        }
    }

    /** Starts the target, opens one I/O queue, and reports what the device granted to each end. */
    private String connect(SelfTestRig rig) throws DeviceException {
        rig.restartTarget();
        try (NvmeBlockDevice disk = rig.initiator.open(rig.uri());
                IoQueue queue = disk.openQueue(Limits.DEFAULT_QUEUE_DEPTH, 1 << 20)) {
            CounterTableSnapshot counters = rig.counters();
            CounterTableSnapshot.Row io = counters.rows(CounterSubject.CONNECTION).stream()
                    .filter(row -> row.get(Counter.QID) > 0)
                    .findFirst()
                    .orElseThrow(() -> new FabricException("the target lost the I/O queue as soon as it connected"));
            SendQueueShape asked = shape(io, Counter.ASKED_DEPTH, Counter.ASKED_SGES, Counter.ASKED_INLINE);
            SendQueueShape granted = shape(io, Counter.GRANTED_DEPTH, Counter.GRANTED_SGES, Counter.GRANTED_INLINE);
            print(
                    "Target",
                    "send queue asked " + asked + "; granted " + granted + "; " + io.get(Counter.READ_DEPTH)
                            + " Reads in flight");
            print("Initiator", queue.statistics().transport());
            if (granted.depth() < asked.depth() || granted.sges() < asked.sges()) {
                fallbacks.add("a smaller send queue");
            }
            noteMissingFeatures(counters.total(CounterSubject.DEVICE, Counter.SRQS) > 0);
            return "an I/O queue of depth " + queue.statistics().depth();
        }
    }

    private static SendQueueShape shape(CounterTableSnapshot.Row row, Counter depth, Counter sges, Counter inline) {
        return new SendQueueShape((int) row.get(depth), (int) row.get(sges), (int) row.get(inline));
    }

    private void noteMissingFeatures(boolean usesSrq) {
        DeviceInfo info = device.info();
        if (!usesSrq) {
            fallbacks.add("a receive queue for each QP, because there is no SRQ");
        }
        if (info.maxSges() == 1) {
            fallbacks.add("receive buffers of one SGE");
        }
        if (info.readNeedsRemoteWrite()) {
            fallbacks.add("remotely writable buffers, which iWARP needs for RDMA Reads");
        }
        try (ProtectionDomain pd = device.allocatePd()) {
            if (!MemoryWindow.areUsable(info, pd)) {
                fallbacks.add("one key for each of the initiator's queues, because there are no memory windows;"
                        + " so Send with Invalidate was not tested");
            }
        }
    }

    private void print(String label, String text) {
        out.printf("%-10s %s%n", label, SafeText.printable(text));
        out.flush();
    }
}
