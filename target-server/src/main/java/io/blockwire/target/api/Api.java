package io.blockwire.target.api;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.core.Port;
import io.blockwire.target.managed.VolumeManager;
import io.blockwire.wire.text.InputException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpStatus;
import org.yaml.snakeyaml.Yaml;

/** The API's routes. It finds the route of a request from an authenticated caller, and runs it. Thread-safe. */
public final class Api {
    private static final String PREFIX = "/v1/";
    private static final String DOCUMENT = "openapi.yaml";

    private final List<Route> routes = new ArrayList<>();
    private final Reloads reloads;

    /**
     * One method on one path. A segment of {@code path} in braces matches any name.
     *
     * @param parameters the query parameters that it takes
     */
    public record Route(
            String method, String path, List<String> parameters, Function<Call, CompletableFuture<Reply>> action) {
        /** Returns the segments that stand for the placeholders, or empty if the path is not this route's. */
        private Optional<List<String>> match(List<String> segments) {
            List<String> pattern = List.of(path.split("/", -1));
            if (pattern.size() != segments.size()
                    || IntStream.range(0, pattern.size())
                            .anyMatch(i -> !pattern.get(i).startsWith("{")
                                    && !pattern.get(i).equals(segments.get(i)))) {
                return Optional.empty();
            }
            return Optional.of(IntStream.range(0, pattern.size())
                    .filter(i -> pattern.get(i).startsWith("{"))
                    .mapToObj(segments::get)
                    .toList());
        }
    }

    /** {@code threads} builds the responses of the requests that have waited for a job. */
    public Api(VolumeManager manager, Supplier<List<Port>> ports, Reloads reloads, Executor threads) {
        this.reloads = reloads;
        Views views = new Views(ports, manager.directory());
        QueryRoutes queries = new QueryRoutes(manager.directory(), manager.snapshots(), views);
        JobRoutes jobs = new JobRoutes(manager, views, threads, reloads::publish);
        String snapshot = "volumes/{volume}/snapshots/{snapshot}";
        add("GET", "openapi.json", _ -> Reply.ok(document()));
        add("GET", "storages", queries::storages);
        add("GET", "volumes", queries::volumes, "storage", "after", "limit");
        add("GET", "volumes/{volume}", queries::volume, "report_hidden");
        addWaiting("PUT", "volumes/{volume}", jobs::create, "wait");
        addWaiting("DELETE", "volumes/{volume}", jobs::delete, "force", "keep_snapshots", "wait");
        addWaiting("POST", "volumes/{volume}/resize", jobs::resize, "wait");
        addWaiting("POST", "volumes/{volume}/limit", jobs::limit, "wait");
        addWaiting("POST", "volumes/{volume}/allow", jobs::allow, "wait");
        addWaiting("POST", "volumes/{volume}/deny", jobs::deny, "wait");
        addWaiting("POST", "volumes/{volume}/move", jobs::move, "wait");
        add("GET", "snapshots", queries::snapshots, "volume", "name", "after", "limit");
        addWaiting("POST", "snapshots", jobs::snapshot, "wait");
        add("GET", snapshot, queries::snapshot);
        addWaiting("DELETE", snapshot, jobs::deleteSnapshot, "wait");
        addWaiting("POST", snapshot + "/rollback", jobs::rollback, "wait");
        add("GET", snapshot + "/changes", queries::changes, "since", "uuid", "since_uuid", "offset");
        add("POST", snapshot + "/data", queries::data);
        add("GET", "jobs", jobs::list, "limit");
        addWaiting("GET", "jobs/{job}", jobs::show, "wait");
        addWaiting("POST", "jobs/{job}/cancel", jobs::cancel, "wait");
        add("GET", "exports", queries::exports, "after", "limit");
        add("GET", "hosts", queries::hosts, "after", "limit");
        add("POST", "reload", this::reload);
    }

    private void add(String method, String path, Function<Call, Reply> action, String... parameters) {
        addWaiting(method, path, action.andThen(CompletableFuture::completedFuture), parameters);
    }

    private void addWaiting(
            String method, String path, Function<Call, CompletableFuture<Reply>> action, String... parameters) {
        routes.add(new Route(method, PREFIX + path, List.of(parameters), action));
    }

    public List<Route> routes() {
        return List.copyOf(routes);
    }

    /** Returns the OpenAPI document, as maps and lists. */
    public static Object document() {
        try (InputStream in = Api.class.getResourceAsStream(DOCUMENT)) {
            return new Yaml().load(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Runs a request. It may block on a storage, but does not wait for a job.
     *
     * @param path the URL's path, still %-encoded, so that a slash in a configured volume's name is no separator
     * @param query the URL's query, still %-encoded; empty if there is none
     * @param body reads the request's body, and throws an {@link InputException} if that is too long
     */
    public CompletableFuture<Reply> handle(
            ApiToken caller, String method, String path, String query, Supplier<byte[]> body) {
        try {
            List<String> segments =
                    Stream.of(path.split("/", -1)).map(Call::decode).toList();
            List<Route> onPath = routes.stream()
                    .filter(route -> route.match(segments).isPresent())
                    .toList();
            for (Route route : onPath) {
                if (route.method.equals(method)) {
                    return route.action.apply(new Call(
                            caller,
                            route.match(segments).orElseThrow(),
                            Call.parseQuery(query, route.parameters),
                            body));
                }
            }
            return CompletableFuture.completedFuture(
                    onPath.isEmpty()
                            ? Reply.error(
                                    HttpStatus.NOT_FOUND_404,
                                    "no_such_route",
                                    "there is no such route; " + PREFIX + "openapi.json lists the routes")
                            : Reply.error(
                                    HttpStatus.METHOD_NOT_ALLOWED_405,
                                    "no_such_route",
                                    "use " + onPath.stream().map(Route::method).collect(Collectors.joining(" or "))
                                            + " here"));
        } catch (InputException | FabricException e) {
            return CompletableFuture.completedFuture(Reply.error(e));
        }
    }

    private Reply reload(Call call) {
        call.checkAdmin();
        call.checkNotReadOnly();
        JsonFields body = call.json("dry_run", "force", "accept");
        Reloads.Options options =
                new Reloads.Options(body.flag("dry_run"), body.flag("force"), Set.copyOf(body.texts("accept")));
        return Reply.ok(
                Views.reload(options, reloads.reload(options, call.caller().name())));
    }
}
