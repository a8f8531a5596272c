package io.blockwire.target.transport.iscsi;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.KeyValueText;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.io.ByteArrayOutputStream;
import java.util.Map;
import java.util.Optional;

/** Collects the text of a request that comes in several PDUs, up to a limit. */
final class TextInput {
    private ByteArrayOutputStream text = new ByteArrayOutputStream();

    /** The pairs, or nothing if more is to come. Throws an {@link InputException} if they are malformed or too long. */
    Optional<Map<String, String>> take(ControlPdu request) {
        text.writeBytes(request.requestData());
        if (text.size() > Limits.LOGIN_TEXT) {
            clear();
            throw new InputException("its text is longer than " + Sizes.format(Limits.LOGIN_TEXT));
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
