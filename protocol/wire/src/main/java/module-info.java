/** Wire formats. Internal to Blockwire: nothing here is exported to other programs. */
module io.blockwire.wire {
    requires static org.jspecify;

    exports io.blockwire.wire to
            io.blockwire.fabric,
            io.blockwire.initiator,
            io.blockwire.target;
    exports io.blockwire.wire.auth to
            io.blockwire.fabric,
            io.blockwire.initiator,
            io.blockwire.target;
    exports io.blockwire.wire.iscsi to
            io.blockwire.target;
    exports io.blockwire.wire.iwarp to
            io.blockwire.fabric;
    exports io.blockwire.wire.nvme to
            io.blockwire.fabric,
            io.blockwire.initiator,
            io.blockwire.target;
    exports io.blockwire.wire.nvmetcp to
            io.blockwire.fabric,
            io.blockwire.initiator,
            io.blockwire.target;
    exports io.blockwire.wire.scsi to
            io.blockwire.target;
    exports io.blockwire.wire.srp to
            io.blockwire.target;
    exports io.blockwire.wire.text to
            io.blockwire.fabric,
            io.blockwire.initiator,
            io.blockwire.target;
}
