package io.blockwire.target.transport.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.nvme.NvmeControlPlane;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.transport.tcp.SharedRequestMemory;
import io.blockwire.target.transport.tcp.TcpConnection;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.target.transport.tcp.TcpTransport;

/** NVMe/TCP as a protocol of the TCP transport. The conductor (control-plane) thread owns it. */
public final class NvmeTcpProtocol implements TcpTransport.Protocol {
    private final NvmeControlPlane service;
    private final TlsHandshakes handshakes;
    private final SharedRequestMemory<NvmeTcpRequest> sharedRequests;

    public NvmeTcpProtocol(NvmeControlPlane service, Conductor conductor) {
        this.service = service;
        handshakes = new TlsHandshakes(service, conductor);
        sharedRequests = new SharedRequestMemory<>(NvmeTcpRequest.SHARED, conductor);
    }

    /** Returns the bytes of pool memory that an I/O queue of this depth adds at its Connect. */
    public static int ioQueueBytes(int depth) {
        return (int) Memory.alignUp(DeferredCommands.memoryFor(depth), Memory.PAGE)
                + NvmeTcpRequest.SHARED.perQueue() * NvmeTcpRequest.SHARED.bytes();
    }

    @Override
    public TcpConnection<?> newConnection(TcpConnectionControl control) {
        return new NvmeTcpConnection(control, service, handshakes, sharedRequests);
    }

    @Override
    public void start(TcpConnectionControl control) {
        if (control.port().tls() == TlsMode.REQUIRED) {
            handshakes.begin(control);
        } else {
            control.returnSocket(null);
        }
    }
}
