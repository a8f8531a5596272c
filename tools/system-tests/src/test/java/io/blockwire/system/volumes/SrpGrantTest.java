package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests managed volumes over SRP: their GUIDs, and that a host cannot avoid its secret by using its port id. */
class SrpGrantTest extends ManagedVolumeTestBase {
    private static final String PORT_ID = "0x0000000000000000ba599ffffe010203";
    private static final String IQN = "iqn.2026-12.com.example:web";
    private static final String TABLE = "[host.web]\niqn = '" + IQN + "'\nsrp-port-id = '" + PORT_ID + "'\n";
    private static final String WITH_SECRET = "{'host': '%s', 'secret': 'a long enough secret'}";

    @BeforeEach
    void createVolumes() {
        start(STORAGES);
        api.change("PUT", "volumes/db", IN_A);
        api.change("PUT", "volumes/two", IN_A);
    }

    private boolean portIdNeedsSecretOn(String volume) {
        JsonNode grant = api.get("volumes/" + volume)
                .path("hosts")
                .valueStream()
                .filter(each -> each.path("host").asText().equals(PORT_ID))
                .findFirst()
                .orElseThrow();
        return grant.path("needs_secret").asBoolean();
    }

    @Test
    void aPortIdThatJoinsATableHasTheSecretOfItsOtherName() {
        api.post("volumes/db/allow", "{'host': '" + PORT_ID.toUpperCase(Locale.ROOT) + "'}");
        api.post("volumes/db/allow", WITH_SECRET.formatted(IQN));
        assertThat(portIdNeedsSecretOn("db")).isFalse();

        start(STORAGES + TABLE);

        assertThat(portIdNeedsSecretOn("db")).isTrue();
    }

    @Test
    void aPortIdTakesTheSecretFromAnotherVolumeAndKeepsItWithoutItsTable() {
        api.post("volumes/db/allow", WITH_SECRET.formatted(IQN));
        start(STORAGES + TABLE);

        api.post("volumes/db/allow", "{'host': 'web'}");
        api.post("volumes/two/allow", "{'host': '" + PORT_ID + "'}");
        start(STORAGES);

        assertThat(List.of("db", "two")).allMatch(this::portIdNeedsSecretOn);
    }

    @Test
    void aVolumeKeepsItsGuidButANewVolumeOfItsNameHasAnother() {
        Supplier<String> guid =
                () -> api.get("volumes/db").at("/identifiers/srp_ioc_guid").asText();
        String first = guid.get();

        start(STORAGES);
        api.post("volumes/db/move", "{'to': 'b'}");
        assertThat(guid.get()).isEqualTo(first).matches("[0-9a-f]{16}");

        api.change("DELETE", "volumes/db", "");
        api.change("PUT", "volumes/db", IN_A);
        assertThat(guid.get()).isNotEqualTo(first);
    }

    @Test
    void aSecretOrPlainTextThatSrpWouldAvoidIsRefused() {
        start(STORAGES + TABLE);

        assertError(
                api.send("POST", "volumes/db/allow", WITH_SECRET.formatted(IQN)),
                400,
                "bad_request",
                "by its table's name, web");
        assertError(
                api.send("POST", "volumes/db/allow", WITH_SECRET.formatted(PORT_ID)),
                400,
                "bad_request",
                "SRP has no authentication");
        assertError(
                api.send("POST", "volumes/db/allow", "{'host': 'web', 'allow_plain_text': ['srp']}"),
                400,
                "bad_request",
                "no authentication");
    }
}
