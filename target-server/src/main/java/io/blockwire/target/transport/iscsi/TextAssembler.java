package io.blockwire.target.transport.iscsi;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.KeyValueText;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.io.ByteArrayOutputStream;
import java.util.Map;
import java.util.Optional;

/**
 * Reassembles the key=value text of a Login or Text Request that spans several PDUs, up to {@link Limits#LOGIN_TEXT}
 * bytes (RFC 7143, "Text Mode Negotiation"). The conductor owns it.
 */
final class TextAssembler {
    private ByteArrayOutputStream text = new ByteArrayOutputStream();

    /**
     * Adds a PDU's text. Returns the key=value pairs, or nothing if the PDU has the Continue bit. Throws an
     * {@link InputException} if the text is malformed or too long.
     */
    Optional<Map<String, String>> take(ControlPdu request) {
        text.writeBytes(request.requestData());
        if (text.size() > Limits.LOGIN_TEXT) {
            clear();
            throw new InputException("the host's key=value text is longer than " + Sizes.format(Limits.LOGIN_TEXT));
        } else if ((request.task.flags() & Bhs.CONTINUE) != 0) {
            return Optional.empty();
        }
        byte[] whole = text.toByteArray();
        clear();
        return Optional.of(KeyValueText.parse(whole));
    }

    void clear() {
        text = new ByteArrayOutputStream();
    }
}
