/**
 * RBD images as stores, and the protocol by which the gateways of one Ceph pool agree on which gateway writes each
 * image and share its reservations. Gateways never talk to each other: they read and write one RADOS object in the
 * pool. Start at {@link io.blockwire.target.ceph.Gateway}. docs/architecture.md gives the rules.
 */
@NullMarked
package io.blockwire.target.ceph;

import org.jspecify.annotations.NullMarked;
