apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "toolgate.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false
