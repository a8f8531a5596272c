package io.blockwire.target.transport.iscsi;

import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.transport.tcp.SharedRequestMemory;
import io.blockwire.target.transport.tcp.TcpConnection;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.target.transport.tcp.TcpTransport;

/** iSCSI as a protocol of the TCP transport. The conductor (control-plane) thread owns it. */
public final class IscsiTcpProtocol implements TcpTransport.Protocol {
    private final IscsiControlPlane service;
    private final SharedRequestMemory<IscsiTcpRequest> sharedRequests;

    public IscsiTcpProtocol(IscsiControlPlane service, Conductor conductor) {
        this.service = service;
        sharedRequests = new SharedRequestMemory<>(IscsiTcpRequest.SHARED, conductor);
    }

    @Override
    public TcpConnection<?> newConnection(TcpConnectionControl control) {
        return new IscsiTcpConnection(control, service, sharedRequests);
    }
}
