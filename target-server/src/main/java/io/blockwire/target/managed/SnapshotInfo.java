package io.blockwire.target.managed;

/** A snapshot as the API reports it. Immutable. */
public record SnapshotInfo(String volume, String storage, SnapshotRecord snapshot) {}
