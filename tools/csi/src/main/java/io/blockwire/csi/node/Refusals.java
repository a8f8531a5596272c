package io.blockwire.csi.node;

import io.blockwire.csi.model.HostIdentity;
import io.blockwire.csi.model.Names;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvmetcp.Pdu;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.Socket;
import java.util.Set;

/**
 * Finds out whether the target has refused a reconnecting controller for good, because its host was denied or its
 * volume deleted. Recent kernels then remove the controller themselves. Older ones retry for ever, and so do all with
 * TLS, whose handshake fails before the target can say why. The controller's I/O, and any umount, would then wait for
 * ever. Stateless.
 */
final class Refusals {
    /** The least depth that an admin queue may have. */
    private static final int ADMIN_SQSIZE = 31;

    private Refusals() {}

    /** @param kernelLog the output of dmesg */
    static boolean isRefused(NvmeController controller, String kernelLog) {
        return isRefusedInLog(controller, kernelLog)
                || (TlsKeyring.hasKey(controller.volumeId(), controller.hostNqn()) && isRefusedInPlainText(controller));
    }

    /**
     * Looks at the kernel's last word on a Connect of the controller. Its log is the only place that has the status.
     */
    static boolean isRefusedInLog(NvmeController controller, String kernelLog) {
        String prefix = "nvme " + controller.name() + ": ";
        String subsystem = Names.subsystemOf(controller.volumeId());
        return kernelLog
                .lines()
                // "new ctrl" ends the history of an earlier controller of that name.
                .filter(line -> line.startsWith(prefix + "Connect ") || line.startsWith(prefix + "new ctrl"))
                .reduce((_, later) -> later)
                .filter(Set.of(
                        prefix + "Connect for subsystem " + subsystem + " is not allowed, hostnqn: "
                                + controller.hostNqn(),
                        prefix + "Connect Invalid Data Parameter, subsysnqn \"" + subsystem + "\"")::contains)
                .isPresent();
    }

    /** Sends a Connect without TLS. If the host is still allowed, the target answers Authentication Required. */
    private static boolean isRefusedInPlainText(NvmeController controller) {
        HostIdentity host = HostIdentity.parse(controller.hostNqn()).orElseThrow();
        Connect connect = new Connect(
                0,
                ADMIN_SQSIZE,
                true,
                0,
                host.hostId(),
                Connect.DYNAMIC_CNTLID,
                Names.subsystemOf(controller.volumeId()),
                host.nqn());
        int headerLength = Pdu.headerLength(Pdu.CAPSULE_CMD);
        MemorySegment request = MemorySegment.ofArray(new byte[Pdu.headerLength(Pdu.IC_REQ)]);
        Pdu.putCommon(request, 0, Pdu.IC_REQ, 0, 0, (int) request.byteSize());
        MemorySegment capsule = MemorySegment.ofArray(new byte[headerLength + Connect.DATA_LENGTH]);
        Pdu.putCommon(capsule, 0, Pdu.CAPSULE_CMD, 0, headerLength, (int) capsule.byteSize());
        capsule.asSlice(Pdu.ENTRY).copyFrom(connect.sqe());
        Sgl.put(capsule, Pdu.ENTRY + Sqe.SGL, Sgl.IN_CAPSULE, 0, Connect.DATA_LENGTH);
        capsule.asSlice(headerLength).copyFrom(connect.data());
        try (Socket socket = PathConnector.open(controller.path())) {
            MemorySegment _ = exchange(socket, request, Pdu.IC_RESP);
            MemorySegment response = exchange(socket, capsule, Pdu.CAPSULE_RESP);
            int status = Cqe.status(response, Pdu.ENTRY);
            return status == Status.CONNECT_INVALID_HOST
                    || (status == Status.CONNECT_INVALID_PARAMETERS
                            && (int) Cqe.result(response, Pdu.ENTRY) == Connect.Parameter.SUBNQN.result());
        } catch (IOException e) {
            return false; // the target is away
        }
    }

    private static MemorySegment exchange(Socket socket, MemorySegment pdu, int expected) throws IOException {
        socket.getOutputStream().write(pdu.toArray(ValueLayout.JAVA_BYTE));
        MemorySegment answer = MemorySegment.ofArray(socket.getInputStream().readNBytes(Pdu.headerLength(expected)));
        if (answer.byteSize() != Pdu.headerLength(expected) || Pdu.type(answer, 0) != expected) {
            throw new IOException("the answer is not the expected PDU");
        }
        return answer;
    }
}
