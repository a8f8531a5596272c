package io.blockwire.fabric;

/** An {@link AutoCloseable} whose {@code close} throws no checked exception. */
public interface Resource extends AutoCloseable {
    @Override
    void close();
}
