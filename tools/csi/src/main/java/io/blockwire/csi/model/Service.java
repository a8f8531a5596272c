package io.blockwire.csi.model;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.stub.ServerCalls;
import java.io.UncheckedIOException;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds a gRPC service from plain functions. It turns their exceptions into status codes, and logs each failure and
 * each change. It never logs a request, which may have secrets. One thread builds it; the result is thread-safe.
 */
public final class Service {
    private static final Logger LOG = LoggerFactory.getLogger(Service.class);

    private final ServerServiceDefinition.Builder definition;

    public Service(String name) {
        definition = ServerServiceDefinition.builder(name);
    }

    /** Adds a call that changes nothing. */
    public <Q, R> Service query(MethodDescriptor<Q, R> method, Function<Q, R> handler) {
        return add(method, handler, _ -> "");
    }

    /** Adds a call that changes something. {@code subject} names that in the log. */
    public <Q, R> Service change(MethodDescriptor<Q, R> method, Function<Q, R> handler, Function<Q, String> subject) {
        return add(
                method,
                request -> {
                    R response = handler.apply(request);
                    LOG.info("{} {}: done", method.getBareMethodName(), SafeText.printable(subject.apply(request)));
                    return response;
                },
                request -> " " + subject.apply(request));
    }

    private <Q, R> Service add(MethodDescriptor<Q, R> method, Function<Q, R> handler, Function<Q, String> subject) {
        definition.addMethod(method, ServerCalls.asyncUnaryCall((request, responses) -> {
            try {
                responses.onNext(handler.apply(request));
                responses.onCompleted();
            } catch (RuntimeException e) {
                Status status = codeOf(e).toStatus().withDescription(SafeText.printable(e.getMessage()));
                LOG.warn(
                        "{}{}: {}: {}",
                        method.getBareMethodName(),
                        SafeText.printable(subject.apply(request)),
                        status.getCode(),
                        status.getDescription());
                responses.onError(status.asRuntimeException());
            }
        }));
        return this;
    }

    private static Status.Code codeOf(RuntimeException failure) {
        return switch (failure) {
            case CsiException known -> known.code();
            case InputException _ -> Status.Code.INVALID_ARGUMENT;
            case UncheckedIOException _ -> Status.Code.INTERNAL;
            default -> {
                LOG.error("a call has failed with an internal error", failure);
                yield Status.Code.INTERNAL;
            }
        };
    }

    public ServerServiceDefinition build() {
        return definition.build();
    }
}
