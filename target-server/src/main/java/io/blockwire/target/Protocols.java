package io.blockwire.target;

import io.blockwire.fabric.Resource;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.core.CommandCores;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.nvme.NvmeControlPlane;
import io.blockwire.target.scsi.ScsiControlPlane;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.ListenerFactory;
import io.blockwire.target.transport.iscsi.IscsiControlPlane;
import io.blockwire.target.transport.iscsi.IscsiTcpProtocol;
import io.blockwire.target.transport.iscsi.IscsiTransport;
import io.blockwire.target.transport.iscsi.IserProtocol;
import io.blockwire.target.transport.nvme.NvmeRdmaProtocol;
import io.blockwire.target.transport.nvme.NvmeTcpProtocol;
import io.blockwire.target.transport.rdma.RdmaTransport;
import io.blockwire.target.transport.rdma.UpperProtocol;
import io.blockwire.target.transport.srp.SrpProtocol;
import io.blockwire.target.transport.srp.SrpTransport;
import io.blockwire.target.transport.tcp.TcpTransport;
import io.blockwire.wire.text.Address;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The table of a target's protocols. It creates the command cores, which implement the NVMe and SCSI command sets. It
 * pairs each address scheme with a transport engine (RDMA or TCP) and with the protocol that runs on that engine. The
 * conductor (control-plane) thread owns it.
 */
final class Protocols implements Resource {
    private final TargetConfig config;
    private final Environment environment;
    private final ConnectionRegistry registry;
    private final long sendQueueBytes;
    private final Executor blocking;

    private final CommandCores cores;
    private final UpperProtocol nvmeRdma;
    private final UpperProtocol iser;
    private final UpperProtocol srp;
    private final TcpTransport.Protocol nvmeTcp;
    private final TcpTransport.Protocol iscsiTcp;

    // Each transport engine is created with its first listener, so that a target without RDMA listeners loads no RDMA
    // provider.
    private @Nullable RdmaTransport rdma;
    private @Nullable TcpTransport tcp;

    /** {@code sendQueueBytes} is the memory that RDMA devices may allocate for send queues. */
    Protocols(
            TargetConfig config,
            Environment environment,
            CoreContext context,
            ConnectionRegistry registry,
            long sendQueueBytes,
            Executor blocking) {
        this.config = config;
        this.environment = environment;
        this.registry = registry;
        this.sendQueueBytes = sendQueueBytes;
        this.blocking = blocking;
        NvmeControlPlane nvme = new NvmeControlPlane(config.queueDepth(), context);
        ScsiControlPlane scsi = new ScsiControlPlane(
                config.queueDepth(),
                context,
                Map.of(
                        Address.Scheme.ISCSI,
                        IscsiTransport.INSTANCE,
                        Address.Scheme.ISER,
                        IscsiTransport.INSTANCE,
                        Address.Scheme.SRP,
                        SrpTransport.INSTANCE));
        cores = new CommandCores(context, List.of(nvme, scsi));
        IscsiControlPlane iscsi = new IscsiControlPlane(scsi);
        nvmeRdma = new NvmeRdmaProtocol(nvme);
        iser = new IserProtocol(iscsi);
        srp = new SrpProtocol(scsi);
        nvmeTcp = new NvmeTcpProtocol(nvme, registry.conductor());
        iscsiTcp = new IscsiTcpProtocol(iscsi, registry.conductor());
    }

    CommandCores cores() {
        return cores;
    }

    ListenerFactory listenersFor(Address.Scheme scheme) {
        return switch (scheme) {
            case NVME_RDMA -> rdma().listenersFor(nvmeRdma);
            case ISER -> rdma().listenersFor(iser);
            case SRP -> rdma().listenersFor(srp);
            case NVME_TCP -> tcp().listenersFor(nvmeTcp);
            case ISCSI -> tcp().listenersFor(iscsiTcp);
        };
    }

    /**
     * Returns the RDMA transport engine, and creates it on first use. The RDMA and TCP engines both count their
     * capacity in NVMe queues, because only NVMe hosts are granted I/O queues before they connect them.
     */
    private RdmaTransport rdma() {
        if (rdma == null) {
            rdma = new RdmaTransport(
                    environment.rdma().get(),
                    config,
                    nvmeRdma,
                    registry,
                    environment.table(),
                    sendQueueBytes,
                    blocking);
        }
        return rdma;
    }

    private TcpTransport tcp() {
        if (tcp == null) {
            tcp = new TcpTransport(registry, environment.table(), NvmeTcpProtocol::ioQueueBytes);
        }
        return tcp;
    }

    @Override
    public void close() {
        if (rdma != null) {
            rdma.close();
        }
    }
}
