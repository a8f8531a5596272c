apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: {{ include "blockwire.driver" . }}
spec:
  attachRequired: true
  podInfoOnMount: false
  fsGroupPolicy: File
  volumeLifecycleModes: [Persistent]
{{- with .Values.storageClass }}
{{- if .create }}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: {{ quote .name }}
  annotations:
    storageclass.kubernetes.io/is-default-class: {{ quote .default }}
provisioner: {{ include "blockwire.driver" $ }}
reclaimPolicy: {{ .reclaimPolicy }}
allowVolumeExpansion: true
mountOptions: {{ toJson .mountOptions }}
parameters:
  csi.storage.k8s.io/fstype: {{ lower .fsType }}
  {{- range $key, $value := .parameters }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
  {{- with $secret := .secret }}
  {{- range list "controller-publish" "node-stage" "node-publish" }}
  csi.storage.k8s.io/{{ . }}-secret-name: {{ quote $secret }}
  csi.storage.k8s.io/{{ . }}-secret-namespace: {{ quote $.Release.Namespace }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
{{- if and .Values.snapshotClass.create (include "blockwire.hasSnapshots" .) }}
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata:
  name: {{ quote .Values.snapshotClass.name }}
driver: {{ include "blockwire.driver" . }}
deletionPolicy: {{ .Values.snapshotClass.deletionPolicy }}
{{- end }}
