/**
 * iSCSI above its link, for TCP and iSER alike: logins, sequence numbers, task management and discovery. Error recovery
 * is at level 0, and a session has one connection.
 */
@NullMarked
package io.blockwire.target.transport.iscsi;

import org.jspecify.annotations.NullMarked;
