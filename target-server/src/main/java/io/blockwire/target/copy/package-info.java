/**
 * Copies and compares images for snapshots, clones, backups and moves, also while hosts write them. The I/O runs on a
 * poller, through the same stores as hosts' I/O, and a job's thread waits for it. Start at {@link
 * io.blockwire.target.copy.LiveCopy}.
 */
@NullMarked
package io.blockwire.target.copy;

import org.jspecify.annotations.NullMarked;
