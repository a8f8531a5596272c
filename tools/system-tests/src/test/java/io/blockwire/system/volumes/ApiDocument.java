package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.SchemaLocation;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.dialect.Dialects;
import io.blockwire.target.api.Api;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Checks responses against the OpenAPI document, with a validator that is not ours. Thread-safe. */
final class ApiDocument {
    static final JsonNode TREE = new ObjectMapper().valueToTree(Api.document());

    private static final String NAME = "urn:blockwire:openapi";
    private static final SchemaRegistry SCHEMAS = SchemaRegistry.withDialect(
            Dialects.getOpenApi30(), builder -> builder.schemas(Map.of(NAME, strict().toString())));

    private ApiDocument() {}

    /** Returns the document's components, changed so that a field that they do not list is an error. */
    private static JsonNode strict() {
        ObjectNode schemas = TREE.path("components").path("schemas").deepCopy();
        schemas.forEach(schema -> ((ObjectNode) schema).put("additionalProperties", false));
        ObjectNode root = schemas.objectNode();
        root.putObject("components").set("schemas", schemas);
        return root;
    }

    /** Returns the operation that the document has for a request, or a missing node. */
    static JsonNode operationFor(String method, String path) {
        return TREE.path("paths")
                .propertyStream()
                .filter(entry ->
                        path.replaceFirst("\\?.*", "").matches(entry.getKey().replaceAll("\\{\\w+}", "[^/]*")))
                .map(entry -> entry.getValue().path(method.toLowerCase(Locale.ROOT)))
                .findFirst()
                .orElse(TREE.path("none"));
    }

    /** Fails unless the document allows the response. */
    static void check(String method, String path, CheckedApi.Response response) {
        JsonNode responses = operationFor(method, path).path("responses");
        JsonNode declared = response.status() >= 400
                ? TREE.at("/components/responses/Failure")
                : responses.path(String.valueOf(response.status()));
        JsonNode content = (declared.has("$ref")
                        ? TREE.at(declared.get("$ref").asText().substring(1))
                        : declared)
                .path("content")
                .path(response.type());
        assertThat(content.isObject())
                .as("%s %s may answer %d with %s", method, path, response.status(), response.type())
                .isTrue();
        if (content.path("schema").has("$ref")) {
            assertThat(SCHEMAS.getSchema(SchemaLocation.of(
                                    NAME + content.at("/schema/$ref").asText()))
                            .validate(response.json()))
                    .as("%s %s: %s", method, path, response.json())
                    .isEmpty();
        }
        if (response.status() >= 400) {
            assertThat(wordsAt("/components/schemas/Error/properties/code/description"))
                    .contains(response.code());
        }
    }

    static List<String> wordsAt(String pointer) {
        return List.of(TREE.at(pointer).asText().split("\\W+"));
    }
}
