package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.target.config.Limits;
import io.blockwire.target.control.Change;
import io.blockwire.target.error.ErrorCode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The API's routes against its document, and its answers to bad requests. */
class ApiRequestTest extends ManagedVolumeTestBase {
    @Test
    void theDocumentHasExactlyTheRoutesAndTheirParameters() {
        start("");
        List<String> documented = new ArrayList<>();
        ApiDocument.TREE
                .path("paths")
                .forEachEntry((path, methods) -> methods.forEachEntry((method, operation) ->
                        documented.add(method.toUpperCase(Locale.ROOT) + " " + path + " "
                                + operation
                                        .path("parameters")
                                        .valueStream()
                                        .map(each -> ApiDocument.TREE.at(
                                                each.path("$ref").asText().substring(1)))
                                        .filter(each -> each.path("in").asText().equals("query"))
                                        .map(each -> each.path("name").asText())
                                        .sorted()
                                        .toList())));
        assertThat(target.routes(Runnable::run).routes())
                .extracting(route -> route.method() + " " + route.path() + " " + new TreeSet<>(route.parameters()))
                .containsExactlyInAnyOrderElementsOf(documented);
    }

    @Test
    void theDocumentListsEveryErrorCodeAndKindOfChange() {
        assertThat(ApiDocument.wordsAt("/components/schemas/Error/properties/code/description"))
                .containsAll(Stream.of(ErrorCode.values())
                        .map(code -> code.name().toLowerCase(Locale.ROOT))
                        .toList());
        assertThat(ApiDocument.wordsAt("/components/schemas/ReloadChange/properties/kind/description"))
                .containsAll(Stream.concat(
                                Stream.of(Change.class.getPermittedSubclasses())
                                        .filter(kind -> kind != Change.VolumeChanged.class)
                                        .map(Class::getSimpleName),
                                Stream.of(Change.VolumeChanged.class.getRecordComponents())
                                        .filter(part -> part.getName().equals("change"))
                                        .flatMap(
                                                part -> Stream.of(part.getType().getPermittedSubclasses()))
                                        .map(kind -> "Volume" + kind.getSimpleName()))
                        .map(name ->
                                name.replaceAll("(?<=.)(\\p{Upper})", "_$1").toLowerCase(Locale.ROOT))
                        .toList());
    }

    /** {@link CheckedApi} holds each response against the document. Only a daemon can reload, which an IT tests. */
    @Test
    void everyOperationAnswersAsTheDocumentSays() throws IOException {
        start(STORAGES + "[host.web]\nnqn = '" + TargetFolder.HOST
                + "'\niops = 100\n[export.files]\nhosts = ['web']\nvolume.1 = { source = 'null:1M' }\n");
        OperationCycle.prepare(api, target::open);
        for (OperationCycle.Step step : OperationCycle.STEPS) {
            step.run(api, target::open);
        }
        api.snapshot("s", "db");
        api.dataOf("db", "s");
        Stream.of(
                        "openapi.json",
                        "storages",
                        "volumes",
                        "volumes/db",
                        "snapshots",
                        "volumes/db/snapshots/s/changes",
                        "exports",
                        "hosts")
                .forEach(api::get);
        String job = api.get("jobs").at("/jobs/0/id").asText();
        api.await(job);
        api.post("jobs/" + job + "/cancel", "");
        assertThat(ApiDocument.TREE.findValuesAsText("operationId"))
                .filteredOn(id -> !api.operationIds.contains(id))
                .containsExactly("reload");
    }

    @Test
    void aBadRequestIsRefusedWithItsCauseAndChangesNothing() {
        start(STORAGES);
        api.change("PUT", "volumes/my_db", IN_A);
        api.snapshot("s", "my_db");
        List<String> before = VolumeInventory.of(api, folder);
        for (String name : List.of(
                "..%2Fescape",
                "a%2F1", "%2Fetc%2Fpasswd", ".hidden", "a%20b", "a@b", "x".repeat(65), "a%0Ab", "%2E%2E")) {
            assertError(api.send("PUT", "volumes/" + name, IN_A), 400, "bad_request");
        }
        for (String body : List.of(
                "",
                "[]",
                "{",
                "{'size_bytes': -512}",
                "{'size_bytes': 1.5}",
                "{'size_bytes': '1G'}",
                "{'storage': 'a', 'size_bytes': 513}",
                "{'size_bytes': 512, 'size_bytes': 512}",
                "{'size_bytes': 99999999999999999999}",
                "{'storage': 'a', 'size_bytes': 512, 'path': '/tmp/x'}",
                "{'size_bytes': 512}",
                "{'size_bytes': 4096, 'block_size': 1024}",
                "{'from': '../x'}",
                "{'from': 'my_db@s', 'size_bytes': 512}",
                "[".repeat(5000),
                " ".repeat(Limits.API_BODY_BYTES) + IN_A)) {
            assertError(api.send("PUT", "volumes/new", body), 400, "bad_request");
        }
        for (String name : List.of("MY_DB", "my-db")) {
            assertError(api.send("PUT", "volumes/" + name, IN_A), 409, "name_taken");
        }
        assertError(api.send("PUT", "volumes/my_db", "{'size_bytes': 512}"), 409, "name_taken");
        assertError(api.send("POST", "volumes/my_db/allow", "{'host': 'nobody'}"), 400, "bad_request", "[host.NAME]");
        assertError(api.send("POST", "snapshots", CheckedApi.snapshotsBody("../x", "my_db")), 400, "bad_request");
        assertError(api.send("POST", "snapshots", CheckedApi.snapshotsBody("t", "my_db", "absent")), 404, "not_found");
        assertError(
                api.send("POST", "volumes/my_db/snapshots/s/data", "{'extents': [{'offset': 4194304, 'length': 512}]}"),
                400,
                "bad_request");
        assertError(
                api.send("POST", "volumes/my_db/allow", "{'host': 'nqn.2026-12.a:*'}"), 400, "bad_request", "wildcard");
        assertError(api.send("GET", "volumes?storage=c", ""), 404, "not_found");
        assertError(api.send("GET", "volumes?limit=1001", ""), 400, "bad_request");
        assertError(api.send("GET", "volume", ""), 404, "no_such_route");
        assertError(api.send("PATCH", "volumes/my_db", ""), 405, "no_such_route");
        assertThat(VolumeInventory.of(api, folder)).isEqualTo(before);
    }

    @Test
    void aListComesInPages() {
        start(STORAGES);
        Stream.of("c", "A", "b").forEach(name -> api.change("PUT", "volumes/" + name, IN_A));
        JsonNode page = api.get("volumes?limit=2");
        assertThat(page.findValuesAsText("name")).containsExactly("A", "b");
        JsonNode last = api.get("volumes?limit=2&after=" + page.path("next").asText());
        assertThat(last.findValuesAsText("name")).containsExactly("c");
        assertThat(last.path("next").isNull()).isTrue();
    }

    @Test
    void overcommitLimitsCreationGrowthAndMoves() {
        start(TargetFolder.storage("b", "b") + TargetFolder.storage("a", "a") + "overcommit = 0.5\n");
        long most = api.get("storages")
                                .findParents("overcommit")
                                .getFirst()
                                .path("size_bytes")
                                .asLong()
                        / 2
                & -MIB;
        api.change("PUT", "volumes/big", "{'storage': 'a', 'size_bytes': " + most + "}");
        api.change("PUT", "volumes/db", IN_A.replace("'a'", "'b'"));
        assertError(api.send("PUT", "volumes/more", IN_A), 507, "no_space", "overcommit");
        assertError(
                api.send("POST", "volumes/big/resize", "{'size_bytes': " + (most + 4 * MIB) + "}"), 507, "no_space");
        assertError(api.send("POST", "volumes/db/move", "{'to': 'a'}"), 507, "no_space");
        api.delete("big");
        api.post("volumes/db/move", "{'to': 'a'}");
        assertThat(imagesIn("a")).hasSize(1);
    }
}
