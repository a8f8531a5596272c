package io.blockwire.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.FabricException;
import java.lang.foreign.MemoryLayout.PathElement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Checks that each architecture gets its own constants and layouts. The numbers are those of Linux's headers. */
class AbiTest {
    @ParameterizedTest
    @CsvSource({"amd64, 0x4000, 237, 238, 12, 4", "aarch64, 0x10000, 235, 237, 16, 8"})
    void eachArchitectureGetsItsOwnNumbers(
            String architecture, int direct, int mbind, int setMempolicy, long eventBytes, long dataOffset) {
        Abi abi = Abi.of("Linux", architecture);
        assertThat(List.of(abi.oDirect(), abi.sysMbind(), abi.sysSetMempolicy()))
                .containsExactly(direct, mbind, setMempolicy);
        assertThat(abi.epollEvent().byteSize()).isEqualTo(eventBytes);
        assertThat(abi.epollEvent().byteOffset(PathElement.groupElement("data")))
                .isEqualTo(dataOffset);
    }

    @ParameterizedTest
    @CsvSource({"Linux, ppc64le", "Linux, arm", "Mac OS X, aarch64"})
    void anotherPlatformIsRefusedByName(String os, String architecture) {
        assertThatThrownBy(() -> Abi.of(os, architecture))
                .isInstanceOf(FabricException.class)
                .hasMessage("Blockwire needs Linux on x86-64 or aarch64, and this is " + os + " on " + architecture);
    }

    @Test
    void eachOfSeveralEpollEventsReachesItsOwnHandler() {
        List<String> ran = new ArrayList<>();
        try (Epoll epoll = new Epoll();
                EventFd first = new EventFd();
                EventFd quiet = new EventFd();
                EventFd last = new EventFd()) {
            epoll.add(first.fd(), () -> ran.add("first"));
            epoll.add(quiet.fd(), () -> ran.add("quiet"));
            epoll.add(last.fd(), () -> ran.add("last"));
            first.signal();
            last.signal();
            assertThat(epoll.poll(0)).isEqualTo(2);
        }
        assertThat(ran).containsExactlyInAnyOrder("first", "last");
    }
}
