{{- $inside := .Values.target.node }}
{{- if and $inside .Values.api.urls }}
{{- fail "set either target.node or api.urls, not both" }}
{{- else if not (or $inside (and .Values.api.urls .Values.cluster)) }}
{{- fail "set target.node to run a target on that node, or set cluster and api.urls to use a target outside the cluster" }}
{{- end }}
{{- $cluster := .Values.cluster | default "local" }}
{{- $installed := lookup "apps/v1" "Deployment" .Release.Namespace (print .Release.Name "-controller") }}
{{- $before := dig "metadata" "annotations" "blockwire.io/cluster" $cluster $installed }}
{{- if ne $before $cluster }}
{{- fail (printf "cluster is %s, and must not change, because it begins the name of each volume" $before) }}
{{- end }}
{{- /* A snapshot or clone without reflinks copies data, and a detachment waits for a stalled disk: hence the timeouts. */}}
{{- $sidecars := dict
  "csi-provisioner" (list "--timeout=2m" "--worker-threads=32" "--kube-api-qps=50" "--kube-api-burst=100")
  "csi-attacher" (list "--timeout=2m" "--worker-threads=48" "--kube-api-qps=50" "--kube-api-burst=100" "--retry-interval-max=30s")
  "csi-resizer" (list "--timeout=2m" "--handle-volume-inuse-error=false") }}
{{- if include "blockwire.hasSnapshots" . }}{{ $_ := set $sidecars "csi-snapshotter" (list "--timeout=2m") }}{{ end }}
{{- if .Values.controller.healthMonitor }}{{ $_ := set $sidecars "csi-external-health-monitor-controller" (list "--list-volumes-interval=1m") }}{{ end }}
apiVersion: apps/v1
kind: Deployment
{{ include "blockwire.metadata" (list . "controller") }}
  annotations: {blockwire.io/cluster: {{ quote $cluster }}}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels:
      {{- include "blockwire.selector" (list . "controller") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "blockwire.selector" (list . "controller") | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}-controller
      priorityClassName: {{ quote .Values.controller.priorityClassName }}
      imagePullSecrets: {{ toJson .Values.images.pullSecrets }}
      nodeSelector: {{ toJson .Values.controller.nodeSelector }}
      tolerations: {{ toJson .Values.controller.tolerations }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "blockwire.selector" (list . "controller") | nindent 20 }}
      securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}
      containers:
        - name: driver
          {{- include "blockwire.image" (list . "blockwire-csi") | nindent 10 }}
          args:
            - controller
            - --endpoint=/csi/csi.sock
            - --cluster={{ $cluster }}
            {{- range .Values.api.urls | default (list (print "https://" (include "blockwire.targetHost" .))) }}
            - {{ print "--api=" . | quote }}
            {{- end }}
            - --token-file=/api/token
            - --ca-file=/api/ca.crt
          env:
            {{- include "blockwire.javaOptions" . | nindent 12 }}
          resources: {{ toJson .Values.controller.resources }}
          {{- include "blockwire.unprivileged" . | nindent 10 }}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: api, mountPath: /api, readOnly: true}
        {{- range $name, $options := $sidecars }}
        - {{- include "blockwire.sidecar" (list $ $name) | nindent 10 }}
          args: {{ concat (list "--csi-address=/csi/csi.sock" "--leader-election") $options $.Values.sidecars.options | toJson }}
          volumeMounts:
            - {name: socket, mountPath: /csi}
        {{- end }}
      volumes:
        - {name: socket, emptyDir: {}}
        - name: api
          secret:
            secretName: {{ ternary (print .Release.Name "-target") .Values.api.secret (ne $inside "") | quote }}
            items: [{key: token, path: token}, {key: ca.crt, path: ca.crt}]
            defaultMode: 0440
