/**
 * Access to Ceph RBD images through librados and librbd, which are loaded when the first pool is opened. Start with
 * {@link CephPool} for the connection and {@link RbdQueue} for I/O.
 */
@NullMarked
package io.blockwire.fabric.ceph;

import org.jspecify.annotations.NullMarked;
