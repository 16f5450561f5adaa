{{- if .Values.serviceMonitor.enabled }}
# A Service of its own keeps the metrics off any load balancer.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "toolgate.name" . }}-metrics
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "toolgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "toolgate.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9090}
    - {name: authz-metrics, port: 9091}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "toolgate.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "toolgate.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - {port: metrics}
    - {port: authz-metrics}
{{- end }}
