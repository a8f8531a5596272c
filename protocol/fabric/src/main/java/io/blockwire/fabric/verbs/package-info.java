/**
 * The RDMA provider that uses libibverbs and librdmacm, for InfiniBand, RoCE and iWARP adapters, Soft-RoCE and siw.
 * Start with {@link VerbsProvider}. Most other classes wrap one object of those libraries.
 */
@NullMarked
package io.blockwire.fabric.verbs;

import org.jspecify.annotations.NullMarked;
