{{- $kubelet := clean .Values.node.kubeletDir }}
{{- $socketDir := printf "%s/plugins/%s" $kubelet (include "blockwire.driver" .) }}
{{- $stagingDir := print $kubelet "/plugins/kubernetes.io/csi" }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "blockwire.metadata" (list . "node") }}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  selector:
    matchLabels:
      {{- include "blockwire.selector" (list . "node") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "blockwire.selector" (list . "node") | nindent 8 }}
    spec:
      # The kernel's connections must not end with this pod's network namespace.
      hostNetwork: true
      automountServiceAccountToken: false
      priorityClassName: {{ quote .Values.node.priorityClassName }}
      imagePullSecrets: {{ toJson .Values.images.pullSecrets }}
      nodeSelector: {{ toJson .Values.node.nodeSelector }}
      tolerations: {{ toJson .Values.node.tolerations }}
      containers:
        - name: driver
          {{- include "blockwire.image" (list . "blockwire-csi") | nindent 10 }}
          args: [node, --endpoint=/csi/csi.sock, --node-name=$(NODE_NAME)]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            {{- include "blockwire.javaOptions" . | nindent 12 }}
          resources: {{ toJson .Values.node.resources }}
          # Kubernetes lets only a privileged container pass its mounts on to the node.
          securityContext: {privileged: true, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: pods, mountPath: {{ print $kubelet "/pods" | quote }}, mountPropagation: Bidirectional}
            - {name: staging, mountPath: {{ quote $stagingDir }}, mountPropagation: Bidirectional}
            - {name: devices, mountPath: /dev}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: run, mountPath: /run}
        - {{- include "blockwire.sidecar" (list . "csi-node-driver-registrar") | nindent 10 }}
          args: [--csi-address=/csi/csi.sock, {{ printf "--kubelet-registration-path=%s/csi.sock" $socketDir | quote }}]
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: registration, mountPath: /registration}
        {{- if .Values.node.tlshd }}
        - name: tlshd
          {{- include "blockwire.image" (list . "blockwire-csi") | nindent 10 }}
          command: [tlshd, --stderr]
          resources: {{ toJson .Values.sidecars.resources }}
          # It takes handshakes from the kernel by netlink, and reads the keyring, which the default seccomp profile forbids.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [NET_ADMIN]}
            seccompProfile: {type: Unconfined}
        {{- end }}
      volumes:
        - {name: socket, hostPath: {path: {{ quote $socketDir }}, type: DirectoryOrCreate}}
        - {name: registration, hostPath: {path: {{ print $kubelet "/plugins_registry" | quote }}, type: Directory}}
        - {name: pods, hostPath: {path: {{ print $kubelet "/pods" | quote }}, type: Directory}}
        - {name: staging, hostPath: {path: {{ quote $stagingDir }}, type: DirectoryOrCreate}}
        - {name: devices, hostPath: {path: /dev, type: Directory}}
        - {name: modules, hostPath: {path: /lib/modules}}
        - {name: run, emptyDir: {}}
