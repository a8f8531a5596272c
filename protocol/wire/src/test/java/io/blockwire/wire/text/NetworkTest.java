package io.blockwire.wire.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the CIDR notation of the networks to which a host is held. */
class NetworkTest {
    @ParameterizedTest
    @CsvSource({
        "192.0.2.0/24,192.0.2.255,true",
        "192.0.2.0/24,192.0.3.0,false",
        "192.0.2.128/25,192.0.2.127,false",
        "' 192.0.2.7 ',192.0.2.7,true",
        "192.0.2.7,192.0.2.6,false",
        "0.0.0.0/0,255.255.255.255,true",
        "0.0.0.0/0,::1,false",
        "::/0,192.0.2.1,false",
        "2001:DB8::/32,2001:db8:ffff::1,true",
        "2001:db8::/33,2001:db8:8000::1,false"
    })
    void aNetworkHasTheAddressesWithItsPrefix(String text, String address, boolean inside) {
        Network network = Network.parse(text);

        assertThat(network.contains(InetAddress.ofLiteral(address))).isEqualTo(inside);
        assertThat(Network.parse(network.toString())).isEqualTo(network);
    }

    @ParameterizedTest
    @CsvSource({
        "localhost,not an IP address",
        "192.0.2,not an IP address",
        "192.0.2.010,not an IP address",
        "192.0.2.256,not an IP address",
        "192.0.2.0/,not an IP address",
        "192.0.2.0/33,above 32",
        "192.0.2.7/24,bits set after its prefix"
    })
    void whatCouldBeMisreadIsRefused(String text, String cause) {
        assertThatThrownBy(() -> Network.parse(text)).hasMessageContaining(cause);
    }
}
