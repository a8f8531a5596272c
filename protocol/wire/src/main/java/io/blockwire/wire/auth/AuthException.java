package io.blockwire.wire.auth;

/**
 * A failed CHAP or DH-HMAC-CHAP authentication. It has a message for the log, and the reason code explanation (RCODEEX)
 * for DH-HMAC-CHAP's AUTH_Failure message.
 */
public final class AuthException extends Exception {
    static final int FAILED = 1;
    static final int PROTOCOL_NOT_USABLE = 2;
    static final int CONCATENATION_MISMATCH = 3;
    static final int HASH_NOT_USABLE = 4;
    static final int GROUP_NOT_USABLE = 5;
    static final int INCORRECT_PAYLOAD = 6;
    static final int INCORRECT_MESSAGE = 7;
    /**
     * The {@link #explanation} when the peer reported the failure. It is not a wire value, because no AUTH_Failure is
     * sent back in that case.
     */
    static final int BY_PEER = 0;

    private static final long serialVersionUID = 1;

    final int explanation;

    AuthException(int explanation, String cause) {
        super(cause, null, false, false);
        this.explanation = explanation;
    }

    static AuthException wrongSecret() {
        return new AuthException(FAILED, "the peer's response shows that its secret is wrong");
    }

    static AuthException noTargetSecret() {
        return new AuthException(
                FAILED, "the host asks the target to authenticate, but no target secret is configured for that host");
    }

    static AuthException reflectedChallenge() {
        return new AuthException(FAILED, "the host sent the target's own challenge back");
    }
}
