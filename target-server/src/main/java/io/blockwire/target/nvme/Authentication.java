package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.core.Command;
import io.blockwire.target.core.CoreContext;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhchapTarget;
import io.blockwire.wire.nvme.AuthCommand;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The DH-HMAC-CHAP authentication of one queue. It executes Authentication Send and Authentication Receive (NVMe Base
 * Specification 2.0, "NVMe over Fabrics In-band Authentication"). The conductor (control-plane) thread owns it, and is
 * sent the queue's authentication commands one at a time. The cryptography runs on the {@link AuthExecutor}.
 */
final class Authentication {
    /**
     * How long a queue stays open after authentication fails, so that its host can read the failure message. The unit
     * is timer ticks of 100 ms.
     */
    private static final int LINGER_TICKS = 10;

    private final NvmeQueue queue;
    private final Connect connect;
    private final CoreContext context;
    private final BooleanSupplier admit;

    /** The current or most recent authentication transaction, or null if the host has not started one. */
    private @Nullable DhchapTarget transaction;

    private boolean failed;
    private int ticksSinceFailure;

    /**
     * {@code admit} runs after the first successful authentication. It puts the queue into service, or else closes it
     * and returns false.
     */
    Authentication(NvmeQueue queue, Connect connect, CoreContext context, BooleanSupplier admit) {
        this.queue = queue;
        this.connect = connect;
        this.context = context;
        this.admit = admit;
    }

    void execute(NvmeCommand command) {
        if (!AuthCommand.isDhchap(command.sqe())) {
            command.finish(CommandReply.error(Status.INVALID_FIELD));
        } else if (command.length() == 0 || AuthCommand.length(command.sqe()) != command.length()) {
            command.finish(CommandReply.error(Status.DATA_SGL_LENGTH_INVALID));
        } else if (command.direction() == Command.Direction.FROM_HOST) {
            send(command);
        } else {
            byte[] message = transaction == null ? null : transaction.takeOutgoing(command.length());
            finishStep(
                    command,
                    message == null
                            ? CommandReply.error(Status.COMMAND_SEQUENCE_ERROR)
                            : CommandReply.data(MemorySegment.ofArray(message), command.length()));
        }
    }

    /**
     * Passes the host's message to the authentication transaction. A queue that is not in service yet gets only one
     * transaction. A queue that is in service may authenticate again, against the secret that is configured at that
     * time.
     */
    private void send(NvmeCommand command) {
        byte[] message = new byte[command.length()];
        requireNonNull(command.data()).copyTo(MemorySegment.ofArray(message));
        if (transaction == null || (queue.isAdmitted() && !failed && DhchapTarget.isNegotiate(message))) {
            Subsystem subsystem = requireNonNull(queue.binding()).controller().subsystem;
            Credentials credentials = subsystem.isDiscovery()
                    ? null
                    : context.hostRegistry().credentialsOf(connect.hostnqn(), subsystem.export());
            transaction =
                    credentials == null ? null : new DhchapTarget(credentials, connect.hostnqn(), connect.subnqn());
        }
        DhchapTarget current = transaction;
        if (current == null) {
            command.finish(CommandReply.error(Status.COMMAND_SEQUENCE_ERROR));
            return;
        }
        queue.service
                .authExecutor()
                .run(
                        queue.isAdmitted()
                                ? connect.hostnqn()
                                : queue.connection.remoteAddress().host(),
                        () -> {
                            if (!queue.isClosing()) {
                                current.accept(message);
                            }
                        },
                        thrown -> {
                            if (thrown != null) {
                                queue.connection.close("authentication broke down: " + thrown.getMessage());
                            }
                            finishStep(command, CommandReply.data(StructFields.zeroed(0), message.length));
                        });
    }

    /**
     * Acts on the state of the authentication: records a failure, or puts the queue into service after a success. Then
     * finishes the command.
     */
    private void finishStep(NvmeCommand command, CommandReply reply) {
        String failure = transaction == null ? null : transaction.failure();
        if (failure != null && !failed) {
            failed = true;
            context.hostAccess()
                    .onRefused(
                            queue.connection, connect.hostnqn(), connect.subnqn(), "authentication failed: " + failure);
        }
        if (queue.isClosing()
                || (transaction != null
                        && transaction.hasSucceeded()
                        && !queue.isAdmitted()
                        && !admit.getAsBoolean())) {
            command.finishWithoutCompletion();
        } else {
            command.finish(reply);
        }
    }

    /** Closes the connection once an authentication failure is {@link #LINGER_TICKS} old. */
    void tick() {
        if (failed && ++ticksSinceFailure >= LINGER_TICKS) {
            queue.connection.close(null);
        }
    }

    /**
     * Records the host as refused if the queue closes unauthenticated. A host without a secret simply disconnects, so
     * the operator would otherwise see no reason.
     */
    void onClosing() {
        if (!queue.isAdmitted() && !failed) {
            context.hostAccess()
                    .onRefused(queue.connection, connect.hostnqn(), connect.subnqn(), "the host did not authenticate");
        }
    }
}
