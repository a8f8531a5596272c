{{- define "blockwire.driver" }}csi.blockwire.io{{ end }}

{{- define "blockwire.hasSnapshots" }}{{ if .Capabilities.APIVersions.Has "snapshot.storage.k8s.io/v1" }}true{{ end }}{{ end }}

{{/* The name by which the controller reaches the target inside the cluster. */}}
{{- define "blockwire.targetHost" }}{{ .Release.Name }}-target.{{ .Release.Namespace }}.svc{{ end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "blockwire.selector" -}}
app.kubernetes.io/name: blockwire
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes (list $ COMPONENT). */}}
{{- define "blockwire.metadata" -}}
metadata:
  name: {{ (first .).Release.Name }}-{{ last . }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "blockwire.selector" . | nindent 4 }}
{{- end }}

{{/* One of Blockwire's own images. Takes (list $ IMAGE). */}}
{{- define "blockwire.image" -}}
{{- $images := (first .).Values.images -}}
image: {{ printf "%s/%s:%s" $images.repository (last .) ($images.tag | default (first .).Chart.AppVersion) | quote }}
imagePullPolicy: {{ $images.pullPolicy | quote }}
{{- end }}

{{- define "blockwire.javaOptions" -}}
{{- with .Values.images.javaOptions }}- {name: JDK_JAVA_OPTIONS, value: {{ quote . }}}{{ end }}
{{- end }}

{{- define "blockwire.unprivileged" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* What all sidecars have in common. Takes (list $ IMAGE). */}}
{{- define "blockwire.sidecar" -}}
{{- $sidecars := (first .).Values.sidecars -}}
name: {{ last . }}
image: {{ printf "%s/%s:%s" $sidecars.repository (last .) (get $sidecars.tags (last .)) | quote }}
resources: {{ toJson $sidecars.resources }}
{{ include "blockwire.unprivileged" . }}
{{- end }}
