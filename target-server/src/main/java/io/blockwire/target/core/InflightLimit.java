package io.blockwire.target.core;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.SegmentAllocator;

/**
 * What one poller has under way at one volume, and the commands that wait for it to shrink. They wait here before they
 * take a buffer, so that a stalled disk cannot hold the buffers that other volumes need.
 */
public final class InflightLimit {
    private final Fifo<Command> waiters = new Fifo<>();
    private long bytes;
    private boolean serving;

    private static int cost(Command command) {
        return SegmentAllocator.footprint(command.length());
    }

    /** Whether a command may go on. One that is {@code new} does not pass those that wait. */
    public boolean admits(Command command, long limit, boolean isNew) {
        return bytes == 0 || (bytes + cost(command) <= limit && (!isNew || waiters.isEmpty()));
    }

    /** For a command that it does not admit. Its owner is told when there is room. */
    public void await(Command command) {
        waiters.add(command);
    }

    public void withdraw(Command command) {
        waiters.remove(command);
    }

    public void onStarted(Command command) {
        bytes += cost(command);
    }

    /** With nothing under way all waiters go: no later call would come for them. */
    public void onFinished(Command command, long limit) {
        bytes -= cost(command);
        if (serving) {
            return;
        }
        serving = true;
        long room = limit - bytes;
        for (Command next = waiters.peek(); next != null && (bytes == 0 || cost(next) <= room); next = waiters.peek()) {
            waiters.poll();
            room -= cost(next);
            next.owner.onRoom();
            room = Math.min(room, limit - bytes);
        }
        serving = false;
    }
}
