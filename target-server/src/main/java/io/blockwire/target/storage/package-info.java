/**
 * Storages: the folders and Ceph pools in which the target makes volumes on demand. A storage creates, opens and
 * removes images, and keeps a record of each volume. It knows nothing of what the records mean. Start at {@link
 * io.blockwire.target.storage.Storage}.
 */
@NullMarked
package io.blockwire.target.storage;

import org.jspecify.annotations.NullMarked;
