package io.blockwire.target.managed;

/** The kinds of operation on managed volumes. Their names are stored in records and are part of the API. */
public enum JobKind {
    CREATE,
    RESIZE,
    LIMIT,
    ALLOW,
    DENY,
    MOVE,
    DELETE,
    SNAPSHOT,
    DELETE_SNAPSHOT,
    ROLLBACK,
    /** The volume is the source of a clone. */
    CLONE,
    /** The target finishes or undoes an operation that was interrupted. */
    RECOVER
}
