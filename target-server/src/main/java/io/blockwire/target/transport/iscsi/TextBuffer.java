package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.transport.ConnectionControl;
import org.jspecify.annotations.Nullable;

/**
 * The memory from which a session sends the text of a reply. Every connection has {@link IscsiSession#TEXT_BYTES}. A
 * longer SendTargets reply takes more from the pool, because libiscsi cannot follow a reply of several PDUs. The
 * conductor owns it, and changes it only between replies, since a session's control requests run one at a time.
 */
final class TextBuffer {
    /**
     * The MaxRecvDataSegmentLength of libiscsi. It is about a quarter of the memory of a session of the default depth.
     */
    static final int MAX_BYTES = 256 << 10;

    private final ConnectionControl control;
    private final long builtIn;
    private @Nullable Extent larger;

    /** {@code builtIn} is the address of the connection's {@link IscsiSession#TEXT_BYTES}. */
    TextBuffer(ConnectionControl control, long builtIn) {
        this.control = control;
        this.builtIn = builtIn;
    }

    long address() {
        return larger == null ? builtIn : larger.address();
    }

    /**
     * Returns the most bytes that {@link #resize} can give. iSER sends text only from the connection's registered
     * memory.
     */
    int limit() {
        return control.localAddress().needsRdma() ? IscsiSession.TEXT_BYTES : MAX_BYTES;
    }

    /**
     * Resizes the buffer for {@code bytes}, which is at most {@link #limit}, and returns how many of them fit. Fewer
     * fit when the target is low on capacity: any peer may send SendTargets, and the last of the pool is kept for I/O.
     */
    int resize(int bytes) {
        release();
        if (bytes > IscsiSession.TEXT_BYTES && !control.isLowOnCapacity()) {
            larger = control.domainPoller().pool().reserve(bytes);
        }
        return larger == null ? Math.min(bytes, IscsiSession.TEXT_BYTES) : bytes;
    }

    /** Frees any memory that {@link #resize} has taken from the pool. No reply may be in progress. */
    void release() {
        if (larger != null) {
            control.domainPoller().pool().release(larger);
            larger = null;
        }
    }
}
