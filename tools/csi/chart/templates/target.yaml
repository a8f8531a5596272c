{{- if .Values.target.node }}
{{- $parameters := .Values.storageClass.parameters }}
{{- if ne (toString ($parameters.storage | default "default")) "default" }}
{{- fail "the target inside the cluster has only the storage named default" }}
{{- else if and (eq (lower ($parameters.transport | default "")) "rdma") (not .Values.target.rdma) }}
{{- fail "the transport rdma needs target.rdma=true" }}
{{- end }}
{{- $host := include "blockwire.targetHost" . }}
{{- /* An upgrade keeps the token and the certificate. Helm writes only an Ed25519 key in the PKCS #8 form. */}}
{{- $secret := (lookup "v1" "Secret" .Release.Namespace (print .Release.Name "-target")).data }}
{{- if not $secret }}
{{- $pair := genSelfSignedCertWithKey "blockwire" nil (list $host) 3650 (genPrivateKey "ed25519") }}
{{- $secret = dict "token" (randAlphaNum 48 | b64enc) "ca.crt" (b64enc $pair.Cert) "api.key" (b64enc $pair.Key) }}
{{- end }}
{{- /* iWARP takes a TCP port, so RDMA has a port of its own. */}}
{{- $listen := list "nvme+tcp://0.0.0.0:4420" (ternary "nvme+rdma://0.0.0.0:4421" "" .Values.target.rdma) | compact }}
apiVersion: v1
kind: Secret
{{ include "blockwire.metadata" (list . "target") }}
data: {{ toJson $secret }}
---
apiVersion: v1
kind: ConfigMap
{{ include "blockwire.metadata" (list . "target") }}
data:
  blockwire.toml: |
    listen = {{ toJson $listen }}
    storage.default.source = "/data/volumes"

    [api]
    listen = "https://0.0.0.0:9421"
    certificate = "/api/ca.crt"
    key = "/api/api.key"
    token.kubernetes = { file = "/api/token", storages = ["default"] }
---
# This name resolves to the node's own address, which stays the same when the pod is replaced.
apiVersion: v1
kind: Service
{{ include "blockwire.metadata" (list . "target") }}
spec:
  clusterIP: None
  ipFamilies: [IPv4]
  publishNotReadyAddresses: true
  selector:
    {{- include "blockwire.selector" (list . "target") | nindent 4 }}
  ports: [{name: api, port: 9421}]
---
apiVersion: apps/v1
kind: Deployment
{{ include "blockwire.metadata" (list . "target") }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "blockwire.selector" (list . "target") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "blockwire.selector" (list . "target") | nindent 8 }}
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      priorityClassName: {{ quote .Values.node.priorityClassName }}
      imagePullSecrets: {{ toJson .Values.images.pullSecrets }}
      # A clean stop syncs the volumes, and waits a minute for a slow disk.
      terminationGracePeriodSeconds: 90
      tolerations: [{operator: Exists}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchFields: [{key: metadata.name, operator: In, values: [{{ quote .Values.target.node }}]}]
      containers:
        - name: target
          {{- include "blockwire.image" (list . "blockwire") | nindent 10 }}
          args: {{ concat (list "serve" "--config=/config/blockwire.toml") .Values.target.options | toJson }}
          env:
            # The state folder is /data/blockwire, also for the commands that `kubectl exec` runs.
            - {name: XDG_STATE_HOME, value: /data}
            {{- include "blockwire.javaOptions" . | nindent 12 }}
          ports: [{name: api, containerPort: 9421}, {name: nvme-tcp, containerPort: 4420}]
          readinessProbe: {tcpSocket: {port: api}}
          resources: {{ toJson .Values.target.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            {{- if .Values.target.rdma }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            # The default profile forbids io_uring.
            seccompProfile: {type: Unconfined}
            {{- end }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: api, mountPath: /api, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, hostPath: {path: {{ quote .Values.target.folder }}, type: DirectoryOrCreate}}
        - {name: config, configMap: {name: {{ .Release.Name }}-target}}
        - {name: api, secret: {secretName: {{ .Release.Name }}-target, defaultMode: 0400}}
        - {name: tmp, emptyDir: {}}
{{- end }}
