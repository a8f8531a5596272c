package io.blockwire.initiator;

import io.blockwire.initiator.core.Namespace;

/** An immutable snapshot of a namespace's attributes, as the target reports them through Identify. */
public sealed interface NamespaceInfo permits Namespace {
    /** {@return the NQN of the subsystem that contains the namespace} */
    String subsystem();

    /** {@return the namespace identifier (NSID) within the subsystem} */
    int nsid();

    /**
     * {@return a string that identifies the namespace, and is the same on every path} It is the UUID, NGUID or EUI-64,
     * in that order of preference. A namespace without these is identified by its NSID and the subsystem's serial
     * number.
     */
    String identity();

    /** {@return the namespace's size in bytes} */
    long size();

    /** {@return the logical block size in bytes} */
    int blockSize();

    /** {@return whether the namespace is write-protected} */
    boolean readOnly();

    /**
     * {@return the maximum length of a {@link BlockDevice#compareAndWrite} in bytes, or 0 if the target does not
     * support that operation}
     */
    int compareAndWriteLimit();

    /** {@return the model number (MN) that the target reports} */
    String model();

    /** {@return the subsystem's serial number (SN)} */
    String serial();
}
