package io.blockwire.target.transport.iscsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.scsi.NexusConnection;
import io.blockwire.wire.iscsi.Iser;
import io.blockwire.wire.iscsi.LoginStatus;
import io.blockwire.wire.text.InputException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The key negotiation of one login (RFC 7143, 13; RFC 7145, 6). The conductor (control-plane) thread owns it.
 *
 * <p>The target only answers the host's offers and makes declarations. It offers no key itself, so no login needs an
 * extra round trip: Linux's iSER initiator could not receive another response, and open-iscsi fails on a key that it
 * does not know.
 */
final class LoginKeyNegotiation {
    static final String MAX_RECV_SEGMENT = "MaxRecvDataSegmentLength";
    static final String NOT_UNDERSTOOD = "NotUnderstood";

    private static final String FIRST_BURST = "FirstBurstLength";
    private static final String MAX_BURST = "MaxBurstLength";
    private static final String AUTH_METHOD = "AuthMethod";
    private static final String YES = "Yes";
    private static final String NO = "No";
    private static final String NONE = "None";
    private static final String CRC = "CRC32C";
    private static final String REJECT = "Reject";

    /** The RFC's defaults for MaxRecvDataSegmentLength and MaxBurstLength, in bytes. */
    private static final int DEFAULT_SEGMENT = 8192;

    private static final int DEFAULT_MAX_BURST = 256 << 10;

    /** The MaxRecvDataSegmentLength that the target declares, in bytes. */
    private static final int TARGET_SEGMENT = 256 << 10;

    /** The range that the RFC allows for segment and burst lengths, in bytes. */
    private static final int MIN_LENGTH = 512;

    private static final int MAX_LENGTH = 0xFF_FFFF;
    private static final int MAX_SECONDS = 3600;
    private static final int MAX_COUNT = 0xFFFF;

    private final boolean iser;

    /** The target's answer to each key that has been negotiated so far. */
    private final Map<String, String> agreed = new HashMap<>();

    /** The host's MaxRecvDataSegmentLength, in bytes. */
    private int hostMaxRecvSegment = DEFAULT_SEGMENT;

    /**
     * Whether an iSER host has declared TaggedBufferForSolicitedDataOnly=No. The buffer address in its iSER header then
     * points at the start of a write's data. Linux and libiscsi do not declare that key, and their address points past
     * the immediate data.
     */
    private boolean keyCoversUnsolicited;

    private String authMethod = NONE;

    LoginKeyNegotiation(boolean iser) {
        this.iser = iser;
    }

    /** Makes CHAP the only AuthMethod that the target accepts. */
    void requireChap() {
        authMethod = "CHAP";
    }

    /** Whether AuthMethod has been negotiated. */
    boolean hasAuthMethod() {
        return agreed.containsKey(AUTH_METHOD);
    }

    /**
     * Returns the answers to the host's offers. {@code last} says whether they go in the final Login Response. Throws
     * an {@link InputException} for a malformed value.
     */
    Map<String, String> answer(Map<String, String> offers, boolean last) throws Login.Refusal {
        Map<String, String> answers = new LinkedHashMap<>();
        for (Map.Entry<String, String> offer : offers.entrySet()) {
            String key = offer.getKey();
            String answer = answer(key, offer.getValue(), offers);
            if (answer != null) {
                answers.put(key, answer);
            }
            if (answer != null && !answer.equals(NOT_UNDERSTOOD) && agreed.put(key, answer) != null) {
                throw new InputException("the host sent the key " + key + " twice");
            }
        }
        if (REJECT.equals(answers.get(AUTH_METHOD))) {
            throw new Login.Refusal(
                    LoginStatus.AUTHENTICATION_FAILURE,
                    authMethod.equals(NONE)
                            ? "the host requires authentication, but no secret is configured for it"
                            : "the host has a secret configured, but does not offer CHAP");
        }
        // Declare a larger MaxRecvDataSegmentLength only to a host that has negotiated FirstBurstLength. For any other
        // host, the default of 8 KiB is what limits its immediate data.
        if (last && !iser && agreed.containsKey(FIRST_BURST)) {
            answers.put(MAX_RECV_SEGMENT, Integer.toString(TARGET_SEGMENT));
        }
        return answers;
    }

    /** Returns the answer to one key, or null if the key is a declaration, which gets no answer. */
    private @Nullable String answer(String key, String offer, Map<String, String> all) {
        return switch (key) {
            case "InitiatorName", "InitiatorAlias", "TargetName", "SessionType" -> null;
            case "MaxOutstandingUnexpectedPDUs", "MaxAHSLength", "iSERHelloRequired" -> null;
            case MAX_RECV_SEGMENT -> {
                hostMaxRecvSegment = length(key, offer);
                yield null;
            }
            case "TaggedBufferForSolicitedDataOnly" -> {
                keyCoversUnsolicited = !flag(key, offer);
                yield null;
            }
            case AUTH_METHOD -> choose(offer, authMethod);
            case "HeaderDigest", "DataDigest" -> iser ? choose(offer, NONE) : choose(offer, NONE, CRC);
            case "TaskReporting" -> choose(offer, "RFC3720");
            case "MaxConnections", "MaxOutstandingR2T" -> minimum(number(key, offer, 1, MAX_COUNT), 1);
            case "ErrorRecoveryLevel" -> minimum(number(key, offer, 0, 2), 0);
            case "iSCSIProtocolLevel" -> minimum(number(key, offer, 0, 31), 1);
            case "DefaultTime2Retain" -> minimum(number(key, offer, 0, MAX_SECONDS), 0);
            case "DefaultTime2Wait" -> Integer.toString(number(key, offer, 0, MAX_SECONDS));
            case MAX_BURST -> minimum(length(key, offer), Limits.MAX_TRANSFER);
            case FIRST_BURST -> {
                int maxBurst = all.containsKey(MAX_BURST) ? length(MAX_BURST, all.get(MAX_BURST)) : maxBurst();
                yield minimum(Math.min(length(key, offer), maxBurst), Limits.FIRST_BURST);
            }
            // The answer is always Yes over iSER, where an unsolicited Data-Out would use a receive WR that was not
            // reserved for it. It is also Yes until FirstBurstLength is negotiated, since that key's default is more
            // than a task's buffer holds.
            case "InitialR2T" ->
                yesIf(flag(key, offer) || iser || !(all.containsKey(FIRST_BURST) || agreed.containsKey(FIRST_BURST)));
            case "ImmediateData" -> yesIf(flag(key, offer));
            case "DataPDUInOrder", "DataSequenceInOrder" -> YES;
            case "IFMarker", "OFMarker" -> NO;
            case "IFMarkInt", "OFMarkInt" -> REJECT;
            case "RDMAExtensions" -> yesIf(flag(key, offer) && iser);
            case "TargetRecvDataSegmentLength", "InitiatorRecvDataSegmentLength" ->
                iser ? minimum(length(key, offer), Limits.FIRST_BURST) : "Irrelevant";
            default -> NOT_UNDERSTOOD;
        };
    }

    /** Returns the first value in the host's list that the target supports, or Reject. */
    private static String choose(String offer, String... supported) {
        return Stream.of(offer.split(",", -1))
                .filter(List.of(supported)::contains)
                .findFirst()
                .orElse(REJECT);
    }

    private static String minimum(int offer, int supported) {
        return Integer.toString(Math.min(offer, supported));
    }

    private static String yesIf(boolean value) {
        return value ? YES : NO;
    }

    private static boolean flag(String key, String offer) {
        if (!offer.equals(YES) && !offer.equals(NO)) {
            throw new InputException("the host's " + key + " is neither Yes nor No");
        }
        return offer.equals(YES);
    }

    static int length(String key, String offer) {
        return number(key, offer, MIN_LENGTH, MAX_LENGTH);
    }

    private static int number(String key, String offer, int min, int max) {
        long value = offer.matches("\\d{1,10}")
                ? Long.parseLong(offer)
                : offer.matches("0[xX]\\p{XDigit}{1,8}") ? Long.decode(offer) : -1;
        if (value < min || value > max) {
            throw new InputException("the host's " + key + " is not a number from " + min + " to " + max);
        }
        return (int) value;
    }

    private int agreedOr(String key, int fallback) {
        return agreed.containsKey(key) ? Integer.parseInt(agreed.get(key)) : fallback;
    }

    private int maxBurst() {
        return agreedOr(MAX_BURST, DEFAULT_MAX_BURST);
    }

    /**
     * Throws if a normal session over RDMA has not negotiated RDMAExtensions. Discovery sessions are exempt: Linux does
     * not offer that key in them, although it uses iSER there too.
     */
    void checkRdmaExtensions(boolean discovery) {
        if (iser && !discovery && !YES.equals(agreed.get("RDMAExtensions"))) {
            throw new InputException("the host connected over RDMA, but did not negotiate RDMAExtensions=Yes");
        }
    }

    SessionParameters parameters(@Nullable NexusConnection nexusConnection, int window) {
        return new SessionParameters(
                nexusConnection,
                window,
                CRC.equals(agreed.get("HeaderDigest")),
                CRC.equals(agreed.get("DataDigest")),
                !NO.equals(agreed.get("InitialR2T")),
                !NO.equals(agreed.get("ImmediateData")),
                agreedOr(FIRST_BURST, Limits.FIRST_BURST),
                maxBurst(),
                iser && nexusConnection != null ? Iser.HOST_RECEIVE_LIMIT : hostMaxRecvSegment,
                keyCoversUnsolicited);
    }
}
