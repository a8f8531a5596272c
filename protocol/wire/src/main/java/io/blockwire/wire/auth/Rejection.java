package io.blockwire.wire.auth;

/** Why an authentication fails: in words that speak of the peer as "it", and as DH-HMAC-CHAP's explanation code. */
public final class Rejection extends Exception {
    static final int FAILED = 1;
    static final int PROTOCOL_NOT_USABLE = 2;
    static final int CONCATENATION_MISMATCH = 3;
    static final int HASH_NOT_USABLE = 4;
    static final int GROUP_NOT_USABLE = 5;
    static final int INCORRECT_PAYLOAD = 6;
    static final int INCORRECT_MESSAGE = 7;
    /** The peer has ended it, and is told nothing. */
    static final int BY_PEER = 0;

    private static final long serialVersionUID = 1;

    final int explanation;

    Rejection(int explanation, String cause) {
        super(cause, null, false, false);
        this.explanation = explanation;
    }

    static Rejection wrongSecret() {
        return new Rejection(FAILED, "its secret is wrong");
    }

    static Rejection cannotProve() {
        return new Rejection(FAILED, "it wants the target to prove itself, and there is no target secret for it");
    }

    static Rejection reflection() {
        return new Rejection(FAILED, "it sent our own challenge back");
    }
}
