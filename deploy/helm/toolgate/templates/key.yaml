{{- if not .Values.key.existingSecret }}
{{- $name := printf "%s-key" (include "toolgate.name" .) }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "toolgate.labels" . | nindent 4 }}
data:
  {{- range .Values.key.keys }}
  {{ quote . }}: {{ get $old . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
