package io.blockwire.target.api;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * One JSON object of a request, with getters that check each field's type. A null counts as a missing field. Every
 * mistake is an {@link InputException}. One thread owns it.
 */
final class JsonFields {
    static final ObjectMapper MAPPER = JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private final JsonNode object;

    /** Takes an object, which may have only the {@code known} fields. A misspelt field must not be ignored. */
    private JsonFields(JsonNode object, String... known) {
        this.object = object;
        if (!object.isObject()) {
            throw new InputException("send a JSON object with the fields " + String.join(", ", known));
        }
        object.fieldNames().forEachRemaining(name -> {
            if (!List.of(known).contains(name)) {
                throw new InputException(
                        SafeText.quoted(name) + " is not a field here; the fields are " + String.join(", ", known));
            }
        });
    }

    /** Parses a body. An empty body counts as an empty object. */
    static JsonFields parse(byte[] body, String... known) {
        try {
            return new JsonFields(body.length == 0 ? MAPPER.createObjectNode() : MAPPER.readTree(body), known);
        } catch (IOException e) {
            // The parser's own message would quote the body, which may hold a secret.
            throw new InputException("the body is not valid JSON, or has a field twice");
        }
    }

    private Optional<JsonNode> field(String name, Predicate<JsonNode> isValid, String type) {
        Optional<JsonNode> value = Optional.ofNullable(object.get(name)).filter(node -> !node.isNull());
        if (value.filter(isValid.negate()).isPresent()) {
            throw new InputException("'" + name + "' must be " + type);
        }
        return value;
    }

    static InputException missing(String name) {
        return new InputException("'" + name + "' is missing");
    }

    boolean has(String name) {
        return object.hasNonNull(name);
    }

    Optional<String> text(String name) {
        return field(name, JsonNode::isTextual, "a string").map(JsonNode::asText);
    }

    String requiredText(String name) {
        return text(name).orElseThrow(() -> missing(name));
    }

    Optional<Long> number(String name) {
        return field(
                        name,
                        node -> node.isIntegralNumber() && node.canConvertToLong() && node.asLong() >= 0,
                        "a whole number that is not negative")
                .map(JsonNode::asLong);
    }

    long requiredNumber(String name) {
        return number(name).orElseThrow(() -> missing(name));
    }

    boolean flag(String name) {
        return field(name, JsonNode::isBoolean, "true or false")
                .map(JsonNode::asBoolean)
                .orElse(false);
    }

    List<String> texts(String name) {
        return field(
                        name,
                        node -> node.isArray() && node.valueStream().allMatch(JsonNode::isTextual),
                        "a list of strings")
                .stream()
                .flatMap(JsonNode::valueStream)
                .map(JsonNode::asText)
                .toList();
    }

    List<JsonFields> objects(String name, String... known) {
        return field(name, JsonNode::isArray, "a list")
                .orElseThrow(() -> missing(name))
                .valueStream()
                .map(node -> new JsonFields(node, known))
                .toList();
    }
}
