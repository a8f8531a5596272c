package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.core.Command;
import io.blockwire.target.core.CoreContext;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhchapTarget;
import io.blockwire.wire.nvme.AuthCommand;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A queue's DH-HMAC-CHAP, on the control plane. Its arithmetic runs elsewhere, and its commands come one at a time. */
final class Authentication {
    /** After a failure the host gets this long to learn why. */
    private static final int LINGER_TICKS = 10;

    private final NvmeQueue queue;
    private final Connect connect;
    private final CoreContext context;
    private final BooleanSupplier admit;
    private @Nullable DhchapTarget transaction;
    private boolean failed;
    private int ticksSinceFailure;

    /** {@code admit} lets the queue in, or closes it and returns false. */
    Authentication(NvmeQueue queue, Connect connect, CoreContext context, BooleanSupplier admit) {
        this.queue = queue;
        this.connect = connect;
        this.context = context;
        this.admit = admit;
    }

    void execute(NvmeCommand command) {
        if ((command.dword(10) & AuthCommand.PROTOCOL_MASK) != AuthCommand.PROTOCOL) {
            command.finish(Reply.error(Status.INVALID_FIELD));
        } else if (command.length() == 0 || command.dword(11) != command.length()) {
            command.finish(Reply.error(Status.DATA_SGL_LENGTH_INVALID));
        } else if (command.direction() == Command.Direction.FROM_HOST) {
            send(command);
        } else {
            byte[] message = transaction == null ? null : transaction.takeOutgoing(command.length());
            conclude(
                    command,
                    message == null
                            ? Reply.error(Status.COMMAND_SEQUENCE_ERROR)
                            : Reply.data(MemorySegment.ofArray(message), command.length()));
        }
    }

    /** A queue that is not in yet has one try. One that is may begin again, with the secret that holds then. */
    private void send(NvmeCommand command) {
        byte[] message = new byte[command.length()];
        requireNonNull(command.data()).copyTo(MemorySegment.ofArray(message));
        if (transaction == null || (queue.admitted && !failed && DhchapTarget.isNegotiate(message))) {
            Credentials credentials = connect.subnqn().equals(Nqn.DISCOVERY)
                    ? null
                    : context.hostRegistry().credentialsOf(connect.hostnqn());
            transaction =
                    credentials == null ? null : new DhchapTarget(credentials, connect.hostnqn(), connect.subnqn());
        }
        DhchapTarget current = transaction;
        if (current == null) {
            command.finish(Reply.error(Status.COMMAND_SEQUENCE_ERROR));
            return;
        }
        queue.service.authExecutor.run(
                queue.admitted
                        ? connect.hostnqn()
                        : queue.connection.remoteAddress().host(),
                () -> {
                    if (!queue.closing) {
                        current.accept(message);
                    }
                },
                bug -> {
                    if (bug != null) {
                        queue.connection.close("authentication broke down: " + bug.getMessage());
                    }
                    conclude(command, Reply.data(StructFields.zeroed(0), message.length));
                });
    }

    private void conclude(NvmeCommand command, Reply reply) {
        String failure = transaction == null ? null : transaction.failure();
        if (failure != null && !failed) {
            failed = true;
            context.hostAccess()
                    .onRefused(
                            queue.connection, connect.hostnqn(), connect.subnqn(), "authentication failed: " + failure);
        }
        if (queue.closing
                || (transaction != null && transaction.hasSucceeded() && !queue.admitted && !admit.getAsBoolean())) {
            command.abortSilently();
        } else {
            command.finish(reply);
        }
    }

    void tick() {
        if (failed && ++ticksSinceFailure >= LINGER_TICKS) {
            queue.connection.close(null);
        }
    }

    /** A host that has no secret just leaves. */
    void onClosing() {
        if (!queue.admitted && !failed) {
            context.hostAccess()
                    .onRefused(queue.connection, connect.hostnqn(), connect.subnqn(), "it did not authenticate");
        }
    }
}
