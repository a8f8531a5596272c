package io.blockwire.tools.status;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.target.telemetry.CounterFile;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/**
 * A daemon's state and its last counters, as read from its state folder. It is immutable.
 *
 * @param lastHeartbeat when the daemon's conductor (control-plane) thread last showed that it was running
 * @param copied when the daemon copied these counters to its counter file
 */
public record DaemonStatus(
        State state, long pid, Instant started, Instant lastHeartbeat, Instant copied, CounterTableSnapshot counters) {
    private static final Duration UNRESPONSIVE_AFTER = Duration.ofSeconds(5);

    /** Whether the daemon is running. A constant's name, in lower case, is the value of the JSON key {@code state}. */
    public enum State {
        RUNNING,
        /** The process exists, but its last heartbeat is more than 5 s old. */
        UNRESPONSIVE,
        /** The daemon shut down cleanly. */
        STOPPED,
        /** The daemon crashed or was killed. */
        DEAD
    }

    /** Returns the error for a state folder in which no daemon has run. */
    public static FabricException noDaemonIn(StateDirectory directory) {
        return new FabricException("no daemon has run in " + directory
                + "; start one with `blockwire serve`, or give its folder with --state-dir");
    }

    public static DaemonStatus read(StateDirectory directory) {
        try (CounterFile file = CounterFile.open(directory.counterFile())) {
            State state;
            if (!directory.isLocked() || file.isStopped()) {
                state = file.isStopped() ? State.STOPPED : State.DEAD;
            } else {
                state = file.lastHeartbeat().plus(UNRESPONSIVE_AFTER).isBefore(Instant.now())
                        ? State.UNRESPONSIVE
                        : State.RUNNING;
            }
            return new DaemonStatus(
                    state,
                    file.pid(),
                    file.started(),
                    file.lastHeartbeat(),
                    file.copied(),
                    file.table().snapshot());
        } catch (NoSuchFileException e) {
            throw noDaemonIn(directory);
        } catch (IOException e) {
            throw directory.failure(e);
        }
    }

    /** Returns one line that gives the daemon's pid and state. */
    public String headline() {
        String daemon = "the daemon (pid " + pid + ") ";
        Instant last = lastHeartbeat.truncatedTo(ChronoUnit.SECONDS);
        return switch (state) {
            case RUNNING -> daemon + "has been running since " + started.truncatedTo(ChronoUnit.SECONDS);
            case UNRESPONSIVE -> daemon + "has not responded since " + last;
            case STOPPED -> daemon + "was stopped at " + last + "; these are its last counters";
            case DEAD ->
                daemon + "is dead: it crashed or was killed at about " + last + "; these are its last counters";
        };
    }
}
