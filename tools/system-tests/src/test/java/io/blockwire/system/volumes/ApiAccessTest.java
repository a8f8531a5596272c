package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What each token may see and do, and the secrets of hosts. */
class ApiAccessTest extends ManagedVolumeTestBase {
    private static final String CONFIGURED =
            "[export.files]\nallow-any-host = true\nvolume.1 = { source = 'own.img', size = '4M' }\n";

    private String tokens() {
        return STORAGES
                + TargetFolder.token(folder, "first", "storages = ['a']")
                + TargetFolder.token(folder, "second", "storages = ['b']")
                + TargetFolder.token(folder, "also", "storages = ['a']")
                + TargetFolder.token(folder, "monitor", "storages = ['a']\nread-only = true");
    }

    @Test
    void aTokenSeesNothingOfAnotherStorageButThatANameIsTaken() {
        start(tokens() + CONFIGURED);
        CheckedApi first = target.as("first");
        CheckedApi second = target.as("second");
        String job = first.change("PUT", "volumes/db", "{'size_bytes': 4096}")
                .path("id")
                .asText();
        first.snapshot("s", "db");
        for (String list : List.of("volumes", "snapshots", "jobs")) {
            assertThat(second.get(list).path(list)).isEmpty();
        }
        assertThat(second.get("storages").findValuesAsText("name")).containsExactly("b");
        for (String path : List.of(
                "volumes/db",
                "volumes/db/snapshots/s",
                "volumes/db/snapshots/s/changes",
                "snapshots?volume=db",
                "jobs/" + job,
                "volumes/files%2F1")) {
            assertError(second.send("GET", path, ""), 404, "not_found");
        }
        assertError(second.send("POST", "volumes/db/allow", HOST), 404, "not_found");
        assertError(second.send("PUT", "volumes/copy", "{'from': 'db@s'}"), 404, "not_found");
        assertError(first.send("PUT", "volumes/copy", "{'from': 'db@s', 'storage': 'b'}"), 404, "not_found");
        assertError(first.send("POST", "volumes/db/move", "{'to': 'b'}"), 404, "not_found");
        assertError(second.send("PUT", "volumes/db", "{'size_bytes': 4096}"), 409, "name_taken");
        assertThat(second.change("DELETE", "volumes/db", "").path("changed").asBoolean())
                .isFalse();
        for (String path : List.of("exports", "hosts")) {
            assertError(first.send("GET", path, ""), 403, "not_permitted");
        }
        assertError(first.send("POST", "reload", ""), 403, "not_permitted");
        assertThat(target.trace).extracting(Trace.Event::text).contains("token first: create volume db of 4 KiB: done");
    }

    @Test
    void aReadOnlyTokenChangesNothingAndReadsNoDataAndAWrongTokenGetsNothing() {
        start(tokens());
        api.change("PUT", "volumes/db", IN_A);
        api.snapshot("s", "db");
        CheckedApi monitor = target.as("monitor");
        assertThat(monitor.get("volumes").path("volumes")).hasSize(1);
        assertError(monitor.send("DELETE", "volumes/db", ""), 403, "not_permitted");
        assertError(
                monitor.send("POST", "volumes/db/snapshots/s/data", "{'extents': [{'offset': 0, 'length': 512}]}"),
                403,
                "not_permitted");
        assertError(target.as("unknown").send("GET", "openapi.json", ""), 401, "unauthenticated");
    }

    @Test
    void aConfiguredFileCanBeSnapshottedClonedAndBackedUpButNotChanged() throws IOException {
        start(tokens() + CONFIGURED);
        target.write("files", 0, StorageContract.random(4 * MIB, 1));
        target.require("snapshot create files/1@s");
        target.write("files", 0, new byte[MIB]);
        target.require("snapshot backup files/1@s " + folder.resolve("backup.img"));
        api.createAndAllow("copy", "{'from': 'files/1@s'}");
        StorageContract.assertSame(target.dataOf("copy"), StorageContract.random(4 * MIB, 1));
        assertThat(folder.resolve("backup.img")).hasBinaryContent(StorageContract.random(4 * MIB, 1));
        for (String command : List.of(
                "volume move files/1 --to b",
                "snapshot rollback files/1@s --force",
                "volume delete files/1 --force",
                "volume delete files --force")) {
            assertThat(target.run(command).err()).contains("is in the configuration");
        }
        assertError(api.send("PUT", "volumes/FILES", IN_A), 409, "name_taken");
        assertThat(target.as("first").get("snapshots").path("snapshots")).isEmpty();
        target.require("snapshot delete files/1@s");
        assertThat(imagesIn("a")).hasSize(1);
    }

    private void assertNeedsSecret(String volume, String secret) throws IOException {
        assertThatThrownBy(() -> target.open(volume)).isInstanceOf(DeviceException.class);
        TargetFolder.writePrivate(folder.resolve("host.key"), secret);
        try (Initiator host = Initiator.builder()
                        .hostNqn(TargetFolder.HOST)
                        .secretFile(folder.resolve("host.key"))
                        .build();
                BlockDevice disk = host.open(target.uriOf(volume))) {
            assertThat(disk.info().size()).isEqualTo(4 * MIB);
        }
    }

    private static String withSecret(String secret) {
        return "{'host': '" + TargetFolder.HOST + "', 'secret': '" + secret + "'}";
    }

    @Test
    void aHostWithAConfiguredSecretNeedsItUnderItsBareNameAndWhileItsTableIsMissing() throws IOException {
        TargetFolder.writePrivate(folder.resolve("web.key"), Secrets.HOST);
        start(tokens() + "[host.web]\nnqn = '" + TargetFolder.HOST + "'\nsecret-file = 'web.key'\n");
        api.createAndAllow("db", IN_A);
        assertNeedsSecret("db", Secrets.HOST);
        assertError(api.send("POST", "volumes/db/allow", withSecret(Secrets.TARGET)), 403, "not_permitted");
        start(tokens());
        assertThat(target.as("first").allow("db").at("/hosts/0/problem").asText())
                .contains("refused");
        assertThatThrownBy(() -> target.open("db")).isInstanceOf(DeviceException.class);
    }

    @Test
    void onlyTheTokenThatSetASecretCanHaveItForgotten() throws IOException {
        start(tokens());
        api.change("PUT", "volumes/db", IN_A);
        target.as("first").post("volumes/db/allow", withSecret(Secrets.HOST));
        String forget = HOST.replace("}", ", 'forget': true}");
        target.as("also").post("volumes/db/deny", forget);
        assertThat(api.allow("db").at("/hosts/0/needs_secret").asBoolean()).isTrue();
        assertThat(target.as("first").post("volumes/db/deny", forget).at("/volume/hosts"))
                .isEmpty();
        assertThat(folder.resolve("state/storage@a@db.record")).content().doesNotContain("DHHC");
    }

    @Test
    void anExclusiveHostIsAllowedOnlyAsTheOnlyOne() {
        start(tokens());
        api.createAndAllow("db", IN_A);
        String second = "{'host': 'nqn.2026-12.com.example:second', 'exclusive': true}";
        assertError(api.send("POST", "volumes/db/allow", second), 409, "in_use", TargetFolder.HOST);
        api.deny("db");
        api.post("volumes/db/allow", second);
        assertThat(api.post("volumes/db/allow", second).at("/volume/hosts")).hasSize(1);
    }

    @Test
    void onlyTheTokenThatSetASecretChangesItAndNothingShowsIt() throws IOException {
        start(tokens());
        api.change("PUT", "volumes/db", IN_A);
        CheckedApi first = target.as("first");
        assertThat(first.post("volumes/db/allow", withSecret(Secrets.HOST)).toString())
                .doesNotContain("DHHC");
        assertError(
                target.as("also").send("POST", "volumes/db/allow", withSecret(Secrets.TARGET)), 403, "not_permitted");
        assertThat(target.as("also").deny("db").path("hosts")).isEmpty();
        assertError(
                target.as("also").send("POST", "volumes/db/allow", withSecret(Secrets.TARGET)), 403, "not_permitted");
        target.as("also").createAndAllow("next", IN_A);
        assertNeedsSecret("next", Secrets.HOST);
        first.post("volumes/db/allow", withSecret(Secrets.TARGET));
        assertThat(target.trace.toString()).doesNotContain("DHHC");
        start(tokens());
        assertNeedsSecret("db", Secrets.TARGET);
        assertThat(Files.getPosixFilePermissions(folder.resolve("state/storage@a@db.record")))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    private void assertAdmits(String volume, String key) throws IOException {
        TargetFolder.writePrivate(folder.resolve("host.psk"), key);
        try (Initiator host = Initiator.builder()
                        .hostNqn(TargetFolder.HOST)
                        .tlsKeyFile(folder.resolve("host.psk"))
                        .build();
                BlockDevice disk =
                        host.open(target.uriOf(volume).replaceFirst("/nqn.*", ""))) { // by discovery, also with TLS
            assertThat(disk.info().size()).isEqualTo(4 * MIB);
        }
    }

    @Test
    void aTlsKeyIsChangedThroughTheApiWithBothValidMeanwhile() throws IOException {
        start(tokens());
        api.change("PUT", "volumes/db", IN_A);
        Path file = folder.resolve("both.psk");
        TargetFolder.writePrivate(file, Secrets.TLS_KEY + "\n" + Secrets.TLS_KEY_SHA384);
        String allow = "volume allow db " + TargetFolder.HOST;

        assertThat(target.require(allow + " --tls-key-file " + file))
                .contains("--tls")
                .doesNotContain("NVMeTLSkey");
        start(tokens());
        assertAdmits("db", Secrets.TLS_KEY);
        assertAdmits("db", Secrets.TLS_KEY_SHA384);
        assertThatThrownBy(() -> target.open("db")).isInstanceOf(DeviceException.class);

        String onlyNew = "{'host': '" + TargetFolder.HOST + "', 'tls_keys': ['" + Secrets.TLS_KEY_SHA384 + "']}";
        assertError(target.as("first").send("POST", "volumes/db/allow", onlyNew), 403, "not_permitted", "TLS key");
        assertThat(api.post("volumes/db/allow", onlyNew).toString() + target.trace)
                .doesNotContain("NVMeTLSkey");
        assertAdmits("db", Secrets.TLS_KEY_SHA384);
        assertThatThrownBy(() -> assertAdmits("db", Secrets.TLS_KEY)).hasMessageContaining("TLS handshake failed");

        target.require(allow + " --tls-key-file none --addresses 192.0.2.0/24,2001:db8::/32");
        assertThatThrownBy(() -> target.open("db")).isInstanceOf(DeviceException.class);
        target.require(allow + " --addresses none");
        target.open("db").close();
    }

    @Test
    void aFurtherVolumeGetsEachSettingOfTheHostButNoKeyInDoubt() {
        start(STORAGES);
        for (String volume : List.of("a", "b", "c", "d", "e")) {
            api.change("PUT", "volumes/" + volume, IN_A);
        }
        String host = "{'host': '" + TargetFolder.HOST + "'";
        api.post("volumes/a/allow", host + ", 'addresses': ['127.0.0.0/8']}");
        api.post("volumes/b/allow", host + ", 'tls_keys': ['" + Secrets.TLS_KEY + "']}");
        api.allow("c");
        assertThat(api.get("volumes/c").at("/hosts/0/addresses")).hasSize(1);
        assertThatThrownBy(() -> target.open("c")).isInstanceOf(DeviceException.class);

        api.post("volumes/c/allow", host + ", 'tls_keys': ['" + Secrets.TLS_KEY_SHA384 + "']}");
        assertError(api.send("POST", "volumes/d/allow", host + "}"), 400, "bad_request", "different TLS key");
        api.post("volumes/b/deny", host + "}");
        assertThat(api.allow("d").at("/hosts/0/tls_keys"))
                .isEqualTo(api.allow("c").at("/hosts/0/tls_keys"));

        api.post("volumes/e/allow", host + ", 'tls_keys': [], 'addresses': []}");
        assertThat(api.allow("e").at("/hosts/0/tls_keys")).isEmpty();
    }

    @Test
    void aHostWithTwoNamesIsRestrictedOnlyUnderBoth() {
        start(STORAGES + "[host.web]\nnqn = '" + TargetFolder.HOST + "'\niqn = 'iqn.2026-12.com.example:web'\n");
        api.change("PUT", "volumes/db", IN_A);
        String body = "{'host': '%s', 'addresses': ['192.0.2.1']}";

        assertThat(api.send("POST", "volumes/db/allow", body.formatted(TargetFolder.HOST))
                        .status())
                .isEqualTo(400);
        api.post("volumes/db/allow", body.formatted("web"));

        assertThat(api.get("volumes/db").path("hosts").findValues("addresses"))
                .hasSize(2)
                .noneMatch(JsonNode::isEmpty);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tls-key-file = 'web.psk'", "addresses = '192.0.2.1'"})
    void aHostIsRefusedWhileTheTableWithItsKeyOrAddressesIsMissing(String setting) {
        TargetFolder.writePrivate(folder.resolve("web.psk"), Secrets.TLS_KEY);
        start(tokens() + "[host.web]\nnqn = '" + TargetFolder.HOST + "'\n" + setting + "\n");
        api.createAndAllow("db", IN_A);

        start(tokens());

        assertThat(target.as("first").allow("db").at("/hosts/0/problem").asText())
                .contains("refused");
        assertThatThrownBy(() -> target.open("db")).isInstanceOf(DeviceException.class);
    }

    @Test
    void aReloadCannotTakeAVolumesNameOrItsStorage() {
        start(STORAGES);
        api.change("PUT", "volumes/files", IN_A);
        TargetFolder.configure(folder, STORAGES + CONFIGURED);
        assertThatThrownBy(target::reload).hasMessageContaining("of a managed volume");
        TargetFolder.configure(folder, TargetFolder.storage("b", "b"));
        assertThatThrownBy(target::reload).hasMessageContaining("storage a has volumes");
        TargetFolder.configure(folder, TargetFolder.storage("a", "a") + TargetFolder.storage("c", "c"));
        target.reload();
        assertThat(api.post("volumes/files/move", "{'to': 'c'}")
                        .at("/volume/storage")
                        .asText())
                .isEqualTo("c");
    }

    @Test
    void aSnapshotsFileCanBeConfiguredOnlyReadOnly() {
        start(STORAGES);
        api.change("PUT", "volumes/db", IN_A);
        api.snapshot("s", "db");
        String source = "a/" + imagesIn("a").getLast();
        TargetFolder.configure(folder, STORAGES + TargetFixture.export("look", source));
        assertThatThrownBy(target::reload).hasMessageContaining("is a snapshot");
        TargetFolder.configure(folder, STORAGES + TargetFixture.export("look", source + ",ro"));
        target.reload();
        assertThat(api.get("volumes/look%2F1").path("state").asText()).isEqualTo("online");
    }

    @Test
    void silentConnectionsDoNotKeepATokenOut() throws IOException {
        start(STORAGES);
        List<Socket> silent = new ArrayList<>();
        try {
            for (int i = 0; i < 2 * Limits.API_CONNECTIONS; i++) {
                silent.add(new Socket("127.0.0.1", URI.create(target.url).getPort()));
            }
            assertThat(target.require("storage list")).contains("online");
        } finally {
            for (Socket socket : silent) {
                socket.close();
            }
        }
    }
}
