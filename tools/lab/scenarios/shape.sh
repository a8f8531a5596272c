# shellcheck shell=bash
# The target's RDMA objects with 200 hosts and 200 reconnects: one PD per device, few MRs, and no leak.
addresses=("nvme+rdma://$ADDRESS" ${SECOND_ADDRESS:+"nvme+rdma://$SECOND_ADDRESS"})
serve "${addresses[@]/#/--listen=}" ram:64M
mrs() {
  resources mr | jq -c '[.[] | [.ifname, .mrn]] | sort'
}
expect "the number of CQs before a host connects" "$(resources cq | jq length)" 0
take_status
# Each poller keeps one CQ on each device that it has served.
cqs=$((${#addresses[@]} * $(figure '.pollers | length')))
expect "the number of MRs" "$(mrs | jq length)" ${#addresses[@]}

no_qp_is_left() {
  [[ $(resources qp) == '[]' && $(resources cq | jq length) -le $cqs ]]
}

coproc MANY_HOSTS { exec_test_java io.blockwire.system.lab.ManyHosts 200 "${addresses[@]}" 3>&-; }
many_hosts=$MANY_HOSTS_PID
read -r -t 500 line <&"${MANY_HOSTS[0]}"
expect "the hosts' report" "$line" connected
expect "the number of QPs" "$(resources qp | jq length)" 400
# librdmacm allocates a PD that nothing uses, so count only the PDs that QPs and MRs name.
pds=$( (resources qp && resources mr) | jq -sc 'add | group_by(.ifname) | map({(.[0].ifname): (map(.pdn) | unique)}) | add')
expect "whether each device has one PD in $pds" "$(jq "length == ${#addresses[@]} and all(.[]; length == 1 and .[0] != null)" <<<"$pds")" true
# The hosts' receive buffers take about 150 MiB, for which the pool grows by a few pieces of 64 MiB. The volume
# has one more MR.
with_hosts=$(mrs)
expect "whether each device has at most 5 MRs in $with_hosts" "$(jq 'group_by(.[0]) | all(length <= 5)' <<<"$with_hosts")" true
report "400 QPs of 200 hosts are in the PDs $pds, with $(jq length <<<"$with_hosts") MRs"

echo go >&"${MANY_HOSTS[1]}"
read -r -t 500 line <&"${MANY_HOSTS[0]}"
expect "the hosts' report" "$line" reconnected
wait "$many_hosts"
expect "the list of MRs after 200 reconnects" "$(mrs)" "$with_hosts"
await 60 no_qp_is_left
take_status
expect "the number of queues accepted" "$(figure '[.devices[].accepted] | add')" 800
expect "what is left of connections, QPs and buffers" \
  "$(figure '[(.connections | length), ([.devices[].qps] | add), ([.pollers[].buffer_bytes] | add)]')" '[0,0,0]'
stop_target
expect_quiet_kernel
