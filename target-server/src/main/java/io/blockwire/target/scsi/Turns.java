package io.blockwire.target.scsi;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.Command;

/** Commands go to the control plane one at a time, so that a deep queue cannot flood its mailbox. The poller's. */
final class Turns {
    private final Fifo<Command> waiting = new Fifo<>();
    private boolean taken;

    void start(ScsiCommand command) {
        if (taken) {
            waiting.add(command);
        } else {
            taken = true;
            command.sendToControlPlane();
        }
    }

    /** False unless it still waited its turn. */
    boolean withdraw(ScsiCommand command) {
        return waiting.remove(command);
    }

    void onDone() {
        taken = false;
        if (waiting.poll() instanceof ScsiCommand next) {
            start(next);
        }
    }
}
