package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.wire.Fields;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhchapHost;
import io.blockwire.wire.auth.Rejection;
import io.blockwire.wire.nvme.AuthCommand;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.text.InputException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/** Authenticates the queues of one controller. Each call blocks. */
final class Authenticator {
    private final HostOptions options;
    private final String subsystem;
    /** What its admin queue last proved; null if the target asked for nothing. */
    private @Nullable Credentials proved;

    /** Runs a command on a queue, with {@code data} for the target or else room for as much from it. */
    interface Runner {
        MemorySegment run(String what, MemorySegment sqe, MemorySegment data, boolean toTarget);
    }

    Authenticator(HostOptions options, String subsystem) {
        this.options = options;
        this.subsystem = subsystem;
    }

    /**
     * After a Connect. An impostor would simply not ask, so one that must prove itself has to. Linux asks on the admin
     * queue alone.
     */
    void onConnected(CommandQueue.Connected connected, boolean admin, Runner queue) {
        Secrets secrets = options.secrets();
        if (!connected.wantsAuthentication()) {
            if (admin && secrets != null && secrets.target() != null && !subsystem.equals(Nqn.DISCOVERY)) {
                throw refusal("the target does not prove itself: it has no secret for host " + options.nqn());
            }
        } else if (secrets == null) {
            throw refusal("the target wants the secret of host " + options.nqn() + "; give its file");
        } else {
            Credentials credentials = read(secrets);
            prove(credentials, queue);
            proved = admin ? credentials : proved;
        }
    }

    private static Credentials read(Secrets secrets) {
        try {
            return secrets.read();
        } catch (InputException e) {
            throw refusal(String.valueOf(e.getMessage()));
        }
    }

    /** Authenticates the admin queue again if a file has changed. */
    void refresh(Runner admin) {
        Credentials now;
        try {
            now = proved == null ? null : requireNonNull(options.secrets()).read();
        } catch (InputException e) {
            return; // it may be half written, and the connection does not depend on it
        }
        if (now != null && !now.equals(proved)) {
            prove(now, admin);
            proved = now;
        }
    }

    private void prove(Credentials credentials, Runner queue) {
        try {
            new DhchapHost(credentials, options.nqn(), subsystem).authenticate(new DhchapHost.Carrier() {
                @Override
                public void send(byte[] message) {
                    queue.run(
                            "Authentication Send",
                            AuthCommand.sqe(true, message.length),
                            MemorySegment.ofArray(message),
                            true);
                }

                @Override
                public byte[] receive() {
                    int room = DhchapHost.MESSAGE_BYTES;
                    return queue.run("Authentication Receive", AuthCommand.sqe(false, room), Fields.zeroed(room), false)
                            .toArray(ValueLayout.JAVA_BYTE);
                }
            });
        } catch (Rejection e) {
            throw refusal("authentication with " + subsystem + " failed: " + e.getMessage());
        }
    }

    private static NvmeException refusal(String what) {
        return new NvmeException(what, Status.AUTHENTICATION_REQUIRED);
    }
}
