apiVersion: v1
kind: ConfigMap
metadata: {{- include "toolgate.metadata" . | nindent 2 }}
data:
  toolgate.yaml: | {{- include "toolgate.config" . | nindent 4 }}
{{- with .Values.policies }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "toolgate.name" $ }}-policies
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "toolgate.labels" $ | nindent 4 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
