/**
 * iSCSI (RFC 7143) over TCP, and iSER (RFC 7145) over RDMA. {@link
 * io.blockwire.target.transport.iscsi.IscsiSession} is the iSCSI layer that both share: sequence numbers, login, text
 * requests and task management. The error recovery level is 0, and a session has one connection.
 */
@NullMarked
package io.blockwire.target.transport.iscsi;

import org.jspecify.annotations.NullMarked;
