package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;

/** A shared receive queue (SRQ), from which many QPs take their receive WRs. One thread at a time posts to it. */
public interface SharedReceiveQueue extends ReceiveQueue, Resource {}
