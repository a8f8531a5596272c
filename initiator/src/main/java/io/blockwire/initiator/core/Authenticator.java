package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.auth.AuthException;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhchapHost;
import io.blockwire.wire.nvme.AuthCommand;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.text.InputException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/**
 * The DH-HMAC-CHAP authentication of one controller's queues (NVMe Base Specification 2.0, "NVMe over Fabrics In-band
 * Authentication"). Each call blocks, on the thread that issues the controller's admin commands.
 */
final class Authenticator {
    private final HostOptions options;
    private final String subsystem;
    private final boolean discovery;

    /** The credentials with which the admin queue last authenticated, or null if the target did not require any. */
    private @Nullable Credentials adminCredentials;

    /** A way to execute one blocking command on a queue. */
    interface CommandRunner {
        /**
         * Executes a command, and returns its data. {@code data} is sent if {@code toTarget}; otherwise its size is the
         * length to receive.
         */
        MemorySegment run(String what, MemorySegment sqe, MemorySegment data, boolean toTarget);
    }

    Authenticator(HostOptions options, String subsystem, boolean discovery) {
        this.discovery = discovery;
        this.options = options;
        this.subsystem = subsystem;
    }

    /**
     * Authenticates a queue after Connect, if the target requires it. A host that has the target's secret expects the
     * target to prove itself. Such a host rejects a target that does not ask for authentication on the admin queue,
     * because an impostor would simply not ask. I/O queues are exempt from that check, because Linux's target asks only
     * on the admin queue.
     */
    void onConnected(CommandQueue.ConnectResult connected, boolean admin, CommandRunner queue) {
        SecretFiles secrets = options.secrets();
        if (!connected.authenticationRequired()) {
            if (admin && secrets != null && secrets.target() != null && !discovery) {
                throw authenticationError(
                        "the target does not prove itself: it has no secret for host " + options.nqn());
            }
        } else if (secrets == null) {
            throw authenticationError(
                    "the target wants the secret of host " + options.nqn() + "; give the host's secret file");
        } else {
            Credentials credentials = read(secrets);
            authenticate(credentials, queue);
            adminCredentials = admin ? credentials : adminCredentials;
        }
    }

    private static Credentials read(SecretFiles secrets) {
        try {
            return secrets.read();
        } catch (InputException e) {
            throw authenticationError(String.valueOf(e.getMessage()));
        }
    }

    /** Authenticates the admin queue again if a secret file has changed. */
    void refresh(CommandRunner admin) {
        Credentials current;
        try {
            current = adminCredentials == null
                    ? null
                    : requireNonNull(options.secrets()).read();
        } catch (InputException e) {
            return; // the file may be half written, and an established connection can do without the secret
        }
        if (current != null && !current.equals(adminCredentials)) {
            authenticate(current, admin);
            adminCredentials = current;
        }
    }

    private void authenticate(Credentials credentials, CommandRunner queue) {
        try {
            new DhchapHost(credentials, options.nqn(), subsystem).authenticate(new DhchapHost.MessageChannel() {
                @Override
                public void send(byte[] message) {
                    queue.run(
                            "Authentication Send",
                            AuthCommand.sqe(true, message.length),
                            MemorySegment.ofArray(message),
                            true);
                }

                @Override
                public void sendFailure(byte[] message) {
                    try {
                        send(message);
                    } catch (FabricException e) {
                        // The caller needs to hear why authentication failed, not that the target then disconnected.
                    }
                }

                @Override
                public byte[] receive() {
                    int maxLength = DhchapHost.MESSAGE_BYTES;
                    return queue.run(
                                    "Authentication Receive",
                                    AuthCommand.sqe(false, maxLength),
                                    StructFields.zeroed(maxLength),
                                    false)
                            .toArray(ValueLayout.JAVA_BYTE);
                }
            });
        } catch (AuthException e) {
            throw authenticationError("authentication with " + subsystem + " failed: " + e.getMessage());
        }
    }

    private static NvmeException authenticationError(String what) {
        return new NvmeException(what, Status.AUTHENTICATION_REQUIRED);
    }
}
