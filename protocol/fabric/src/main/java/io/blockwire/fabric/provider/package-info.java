/**
 * Selection of the RDMA provider. {@link RdmaProviderKind} opens the {@code verbs} or the {@code soft} provider, so
 * that the target and the initiator depend on neither.
 */
@NullMarked
package io.blockwire.fabric.provider;

import org.jspecify.annotations.NullMarked;
