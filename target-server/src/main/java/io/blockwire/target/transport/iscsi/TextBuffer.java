package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.transport.ConnectionControl;
import org.jspecify.annotations.Nullable;

/**
 * The memory from which a session sends the text of a reply. Every connection has {@link IscsiSession#TEXT_BYTES}. A
 * longer SendTargets reply takes more from the pool, because libiscsi cannot follow a reply of several PDUs. The
 * conductor owns it, and changes it only between replies: a session's exchanges take turns.
 */
final class TextBuffer {
    /** The MaxRecvDataSegmentLength of libiscsi. It is a quarter of what a session of the default depth takes. */
    static final int MAX_BYTES = 256 << 10;

    private final ConnectionControl control;
    private final long own;
    private @Nullable Extent larger;

    /** {@code own} is the address of the connection's {@link IscsiSession#TEXT_BYTES}. */
    TextBuffer(ConnectionControl control, long own) {
        this.control = control;
        this.own = own;
    }

    long address() {
        return larger == null ? own : larger.address();
    }

    /** The most that {@link #resize} can give. iSER sends text only from the connection's own, registered memory. */
    int limit() {
        return control.localAddress().needsRdma() ? IscsiSession.TEXT_BYTES : MAX_BYTES;
    }

    /**
     * Makes room for {@code bytes}, which is at most {@link #limit}, and returns how many of them fit. That is fewer
     * when the pool is short: anyone may ask for a listing, and the last of the pool is kept for sessions with I/O.
     */
    int resize(int bytes) {
        release();
        if (bytes > IscsiSession.TEXT_BYTES && !control.isLowOnCapacity()) {
            larger = control.domainPoller().pool().reserve(bytes);
        }
        return larger == null ? Math.min(bytes, IscsiSession.TEXT_BYTES) : bytes;
    }

    /** Returns what it took from the pool. No reply may be on its way. */
    void release() {
        if (larger != null) {
            control.domainPoller().pool().release(larger);
            larger = null;
        }
    }
}
