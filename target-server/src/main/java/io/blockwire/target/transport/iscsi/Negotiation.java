package io.blockwire.target.transport.iscsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.scsi.Nexus;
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
 * The keys of a login (RFC 7143, 13; RFC 7145, 6). We only answer and declare, so no login needs an extra round:
 * Linux's iSER could not receive one, and open-iscsi fails on a key that it does not know.
 */
final class Negotiation {
    static final String HOST_SEGMENT = "MaxRecvDataSegmentLength";
    static final String NOT_UNDERSTOOD = "NotUnderstood";

    private static final String FIRST_BURST = "FirstBurstLength";
    private static final String MAX_BURST = "MaxBurstLength";
    private static final String AUTH_METHOD = "AuthMethod";
    private static final String YES = "Yes";
    private static final String NO = "No";
    private static final String NONE = "None";
    private static final String CRC = "CRC32C";
    private static final String REJECT = "Reject";

    private static final int DEFAULT_SEGMENT = 8192;
    private static final int DEFAULT_MAX_BURST = 256 << 10;
    private static final int OUR_SEGMENT = 256 << 10;
    private static final int MIN_LENGTH = 512;
    private static final int MAX_LENGTH = 0xFF_FFFF;
    private static final int MAX_SECONDS = 3600;
    private static final int MAX_COUNT = 0xFFFF;

    private final boolean iser;
    private final Map<String, String> agreed = new HashMap<>();
    private int hostSegment = DEFAULT_SEGMENT;

    /** Linux and libiscsi declare nothing, and their write address points past the immediate data. */
    private boolean keyCoversUnsolicited;

    private String authMethod = NONE;

    Negotiation(boolean iser) {
        this.iser = iser;
    }

    void demandChap() {
        authMethod = "CHAP";
    }

    boolean hasAuthMethod() {
        return agreed.containsKey(AUTH_METHOD);
    }

    /** {@code last} is for the reply that ends the login. Throws an {@link InputException} for a malformed value. */
    Map<String, String> answer(Map<String, String> offers, boolean last) throws Login.Refusal {
        Map<String, String> answers = new LinkedHashMap<>();
        for (Map.Entry<String, String> offer : offers.entrySet()) {
            String key = offer.getKey();
            String answer = answer(key, offer.getValue(), offers);
            if (answer != null) {
                answers.put(key, answer);
            }
            if (answer != null && !answer.equals(NOT_UNDERSTOOD) && agreed.put(key, answer) != null) {
                throw new InputException("it sent " + key + " twice");
            }
        }
        if (REJECT.equals(answers.get(AUTH_METHOD))) {
            throw new Login.Refusal(
                    LoginStatus.AUTHENTICATION_FAILURE,
                    authMethod.equals(NONE)
                            ? "it insists on authentication, and has no secret here"
                            : "it does not offer CHAP");
        }
        // Until a host has agreed to our first burst, the default for this key is what keeps its immediate data small.
        if (last && !iser && agreed.containsKey(FIRST_BURST)) {
            answers.put(HOST_SEGMENT, Integer.toString(OUR_SEGMENT));
        }
        return answers;
    }

    /** Null for a declaration. */
    private @Nullable String answer(String key, String offer, Map<String, String> all) {
        return switch (key) {
            case "InitiatorName", "InitiatorAlias", "TargetName", "SessionType" -> null;
            case "MaxOutstandingUnexpectedPDUs", "MaxAHSLength", "iSERHelloRequired" -> null;
            case HOST_SEGMENT -> {
                hostSegment = length(key, offer);
                yield null;
            }
            case "TaggedBufferForSolicitedDataOnly" -> {
                keyCoversUnsolicited = !flag(key, offer);
                yield null;
            }
            case AUTH_METHOD -> choose(offer, authMethod);
            case "HeaderDigest", "DataDigest" -> iser ? choose(offer, NONE) : choose(offer, NONE, CRC);
            case "TaskReporting" -> choose(offer, "RFC3720");
            case "MaxConnections", "MaxOutstandingR2T" -> least(number(key, offer, 1, MAX_COUNT), 1);
            case "ErrorRecoveryLevel" -> least(number(key, offer, 0, 2), 0);
            case "iSCSIProtocolLevel" -> least(number(key, offer, 0, 31), 1);
            case "DefaultTime2Retain" -> least(number(key, offer, 0, MAX_SECONDS), 0);
            case "DefaultTime2Wait" -> Integer.toString(number(key, offer, 0, MAX_SECONDS));
            case MAX_BURST -> least(length(key, offer), Limits.MAX_TRANSFER);
            case FIRST_BURST -> {
                int maxBurst = all.containsKey(MAX_BURST) ? length(MAX_BURST, all.get(MAX_BURST)) : maxBurst();
                yield least(Math.min(length(key, offer), maxBurst), Limits.FIRST_BURST);
            }
            // Over RDMA a Data-Out would take a receive that nobody has reserved.
            case "InitialR2T" ->
                yesIf(flag(key, offer) || iser || !(all.containsKey(FIRST_BURST) || agreed.containsKey(FIRST_BURST)));
            case "ImmediateData" -> yesIf(flag(key, offer));
            case "DataPDUInOrder", "DataSequenceInOrder" -> YES;
            case "IFMarker", "OFMarker" -> NO;
            case "IFMarkInt", "OFMarkInt" -> REJECT;
            case "RDMAExtensions" -> yesIf(flag(key, offer) && iser);
            case "TargetRecvDataSegmentLength", "InitiatorRecvDataSegmentLength" ->
                iser ? least(length(key, offer), Limits.FIRST_BURST) : "Irrelevant";
            default -> NOT_UNDERSTOOD;
        };
    }

    private static String choose(String offer, String... ours) {
        return Stream.of(offer.split(",", -1))
                .filter(List.of(ours)::contains)
                .findFirst()
                .orElse(REJECT);
    }

    private static String least(int offer, int ours) {
        return Integer.toString(Math.min(offer, ours));
    }

    private static String yesIf(boolean value) {
        return value ? YES : NO;
    }

    private static boolean flag(String key, String offer) {
        if (!offer.equals(YES) && !offer.equals(NO)) {
            throw new InputException("its " + key + " is neither Yes nor No");
        }
        return offer.equals(YES);
    }

    static int length(String key, String offer) {
        return number(key, offer, MIN_LENGTH, MAX_LENGTH);
    }

    private static int number(String key, String offer, int least, int most) {
        long value = offer.matches("\\d{1,10}")
                ? Long.parseLong(offer)
                : offer.matches("0[xX]\\p{XDigit}{1,8}") ? Long.decode(offer) : -1;
        if (value < least || value > most) {
            throw new InputException("its " + key + " is not a number from " + least + " to " + most);
        }
        return (int) value;
    }

    private int agreedOr(String key, int fallback) {
        return agreed.containsKey(key) ? Integer.parseInt(agreed.get(key)) : fallback;
    }

    private int maxBurst() {
        return agreedOr(MAX_BURST, DEFAULT_MAX_BURST);
    }

    /** Linux does not ask for iSER in a discovery session, though it speaks it. */
    void checkLink(boolean discovery) {
        if (iser && !discovery && !YES.equals(agreed.get("RDMAExtensions"))) {
            throw new InputException("it came over RDMA, and did not ask for RDMAExtensions");
        }
    }

    SessionParameters parameters(@Nullable Nexus nexus, int window) {
        return new SessionParameters(
                nexus,
                window,
                CRC.equals(agreed.get("HeaderDigest")),
                CRC.equals(agreed.get("DataDigest")),
                !NO.equals(agreed.get("InitialR2T")),
                !NO.equals(agreed.get("ImmediateData")),
                agreedOr(FIRST_BURST, Limits.FIRST_BURST),
                maxBurst(),
                iser && nexus != null ? Iser.HOST_RECEIVE_LIMIT : hostSegment,
                keyCoversUnsolicited);
    }
}
