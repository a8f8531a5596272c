package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.transport.request.Request;
import org.jspecify.annotations.Nullable;

/**
 * A request that arrives over TCP. It is either one of its connection's own requests, or one of the {@link
 * SharedRequests} of its poller. That poller owns it.
 *
 * @param <R> the protocol's subclass
 */
public abstract class TcpRequest<R extends TcpRequest<R>> extends Request<R> {
    private static final int NO_TAG = -1;

    private int tag = NO_TAG;

    /** The connection's own free list that the request came from, or null if it is a shared request. */
    private @Nullable Fifo<R> ownList;

    /** Returns the request's index among those that its connection is using. A transfer tag names it by this index. */
    public final int tag() {
        return tag;
    }

    public final boolean isShared() {
        return ownList == null;
    }

    final boolean isInUse() {
        return tag != NO_TAG;
    }

    final @Nullable Fifo<R> ownList() {
        return ownList;
    }

    final void onTaken(int newTag, @Nullable Fifo<R> from) {
        tag = newTag;
        ownList = from;
    }

    final void onGivenBack() {
        tag = NO_TAG;
    }

    @Override
    public final boolean sendsWithinPass() {
        return true;
    }

    /** Drops the references of a free request to the connection that used it last. */
    protected abstract void forgetConnection();
}
