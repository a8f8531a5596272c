/**
 * How the gateways in front of one Ceph pool agree on who writes which image, and share its reservations. They never
 * talk to each other: all of it goes through one object in the pool. docs/architecture.md gives the rules.
 */
@NullMarked
package io.blockwire.target.ceph;

import org.jspecify.annotations.NullMarked;
