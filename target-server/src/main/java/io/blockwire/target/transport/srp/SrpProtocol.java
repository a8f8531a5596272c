package io.blockwire.target.transport.srp;

import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.target.config.Limits;
import io.blockwire.target.scsi.ScsiControlPlane;
import io.blockwire.target.transport.rdma.ConnectDecision;
import io.blockwire.target.transport.rdma.UpperProtocol;
import io.blockwire.wire.srp.SrpDataBuffer;
import io.blockwire.wire.srp.SrpLogin;
import java.lang.foreign.MemorySegment;

/**
 * SRP as an upper layer protocol of the RDMA transport. It rejects malformed logins, before they cost a QP. The
 * conductor (control-plane) thread owns it.
 */
public final class SrpProtocol implements UpperProtocol {
    /** The longest information unit (IU) that a host may send. */
    static final int MAX_IU_LENGTH = SrpDataBuffer.HEAD_LENGTH + Limits.SRP_IMMEDIATE_DATA;

    /** The IUs that a host may send without a credit: an SRP_CRED_RSP and an SRP_I_LOGOUT. */
    static final int UNCOUNTED_IUS = 2;

    /** The credit that a host gets beyond the queue depth. Linux keeps one for task management. */
    private static final int TASK_MANAGEMENT_CREDITS = 1;

    /** A receive buffer is split where Linux's immediate data begins, so that the data is aligned for direct I/O. */
    private static final ReceiveLayout RECEIVES = new ReceiveLayout(
            SrpDataBuffer.HEAD_LENGTH, Limits.SRP_IMMEDIATE_DATA, 1024, TASK_MANAGEMENT_CREDITS + UNCOUNTED_IUS, 0);

    private final ScsiControlPlane scsi;

    public SrpProtocol(ScsiControlPlane scsi) {
        this.scsi = scsi;
    }

    @Override
    public ReceiveLayout receiveLayout() {
        return RECEIVES;
    }

    @Override
    public ConnectDecision decide(ConnectParameters host) {
        SrpLogin login = SrpLogin.decode(host.privateData());
        if (host.privateData().byteSize() < SrpLogin.LENGTH || login.type() != SrpLogin.TYPE) {
            return reject(
                    login, SrpLogin.Reason.UNABLE_TO_ESTABLISH_CHANNEL, "the connect request is not an SRP login");
        } else if (login.iuLength() < SrpLogin.MIN_IU_LENGTH) {
            return reject(
                    login,
                    SrpLogin.Reason.UNABLE_TO_ESTABLISH_CHANNEL,
                    "the login asks for IUs of " + login.iuLength() + " bytes, and SRP's least is "
                            + SrpLogin.MIN_IU_LENGTH);
        } else if (login.iuLength() > MAX_IU_LENGTH) {
            return reject(
                    login,
                    SrpLogin.Reason.IU_LENGTH_TOO_LARGE,
                    "the login asks for IUs of " + login.iuLength() + " bytes; on Linux, add max_it_iu_size="
                            + MAX_IU_LENGTH + " to the line for add_target");
        } else if ((login.formats() & ~SrpLogin.FORMATS) != 0) {
            return reject(
                    login,
                    SrpLogin.Reason.UNSUPPORTED_DESCRIPTOR_FORMAT,
                    "the login requires an unknown data buffer format");
        } else if ((login.flags() & SrpLogin.ACTION_MASK) > SrpLogin.MULTI_CHANNEL) {
            return reject(
                    login, SrpLogin.Reason.MULTI_CHANNEL_UNSUPPORTED, "the login has an unknown multi-channel action");
        } else if (host.inboundReadDepth() == 0) {
            return reject(
                    login,
                    SrpLogin.Reason.UNABLE_TO_ESTABLISH_CHANNEL,
                    "the host's connect request allows no RDMA Reads");
        }
        int depth = scsi.queueDepth() + RECEIVES.extraMessages();
        return new ConnectDecision.Accept(1, depth, SrpConnection.memoryFor(depth));
    }

    private static ConnectDecision reject(SrpLogin login, SrpLogin.Reason reason, String why) {
        return new ConnectDecision.Reject(login.rejection(reason), why);
    }

    @Override
    public MemorySegment busyRejection(ConnectParameters host) {
        return SrpLogin.decode(host.privateData()).rejection(SrpLogin.Reason.INSUFFICIENT_RESOURCES);
    }

    @Override
    public ConnectionFactory newCqGroup(long memory, int receives) {
        return resources -> new SrpConnection(resources, scsi);
    }
}
