package io.blockwire.target.warmup;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iser;

/** The QP of a warm-up host's iSER session, which owns its link. The warm-up's thread owns it. */
record IserLink(QpLink link) implements IscsiWarmUpSession.Link {
    @Override
    public String keys() {
        return "RDMAExtensions=Yes\0";
    }

    @Override
    public void onLoggedIn() {}

    /** Advertises the data buffer for both directions. The target uses the key that the command needs. */
    @Override
    public void send(long bhs, long data) {
        long message = link.message();
        LittleEndian.put32(Memory.ALL, message, Iser.CONTROL | Iser.READ_KEY_VALID | Iser.WRITE_KEY_VALID);
        putKey(message + Iser.READ_KEY);
        putKey(message + Iser.WRITE_KEY);
        Memory.copy(bhs, message + Iser.LENGTH, Bhs.LENGTH);
        int bytes = Bhs.dataLength(Memory.ALL, bhs);
        Memory.copy(data, message + Iser.HEADERS, data == 0 ? 0 : bytes);
        link.send(Iser.HEADERS + bytes);
    }

    private void putKey(long at) {
        BigEndian.put32(Memory.ALL, at, link.dataKey());
        BigEndian.put64(Memory.ALL, at + Iser.ADDRESS, link.dataAddress());
    }

    @Override
    public long awaitResponse() {
        return link.receive() + Iser.LENGTH;
    }

    @Override
    public void close() {
        link.close();
    }
}
