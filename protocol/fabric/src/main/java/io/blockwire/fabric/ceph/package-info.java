/** Ceph's client libraries, which are loaded when the first pool is opened. */
@NullMarked
package io.blockwire.fabric.ceph;

import org.jspecify.annotations.NullMarked;
