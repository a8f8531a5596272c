package io.blockwire.target.managed;

import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.storage.Storage;

/**
 * A storage as the API and {@code status} report it. Immutable.
 *
 * @param problem why the storage or some of its volumes cannot be used; empty if all is well
 * @param provisioned the sum of its volumes' sizes, in bytes
 */
public record StorageInfo(
        StorageConfig config, boolean online, String problem, Storage.Capacity capacity, long provisioned) {}
