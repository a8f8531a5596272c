/**
 * Managed volumes: those that the API makes on demand, with their snapshots, clones and moves. Each is its own export.
 * Start at {@link io.blockwire.target.managed.VolumeManager}. {@link io.blockwire.target.managed.RecordLock} explains
 * how every operation is finished or undone after a crash.
 */
@NullMarked
package io.blockwire.target.managed;

import org.jspecify.annotations.NullMarked;
