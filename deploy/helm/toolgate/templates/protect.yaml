{{- $name := include "toolgate.name" . }}
{{- if and .Values.networkPolicy.enabled (not .Values.protect) }}{{ fail "networkPolicy needs protect, which names the MCP pods" }}{{ end }}
{{- range .Values.protect }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-{{ .name }}
  namespace: {{ .namespace | default $.Release.Namespace }}
  labels: {{- include "toolgate.labels" $ | nindent 4 }}
spec:
  podSelector: {matchLabels: {{ toJson .selector }}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
          podSelector:
            matchLabels: {{- include "toolgate.selector" $ | nindent 14 }}
{{- end }}
{{- if eq $.Values.mode "istio" }}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  name: {{ $name }}-{{ .name }}
  namespace: {{ .namespace | default $.Release.Namespace }}
  labels: {{- include "toolgate.labels" $ | nindent 4 }}
spec:
  selector: {matchLabels: {{ toJson .selector }}}
  action: ALLOW
  rules:
    - from:
        - source:
            principals: [{{ $.Values.istio.trustDomain }}/ns/{{ $.Release.Namespace }}/sa/{{ $name }}]
{{- end }}
{{- end }}
