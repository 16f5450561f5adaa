{{/* The user's config, with the keys that the pod's layout decides. */}}
{{- define "toolgate.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- range list "listen" "admin" "key" "tls" -}}
{{- if hasKey $config . }}{{ fail (printf "config.%s is the chart's to set: remove it (see the values service, key and tlsSecret)" .) }}{{ end -}}
{{- end -}}
{{- $keys := list -}}
{{- range .Values.key.keys }}{{ $keys = append $keys (dict "file" (printf "/etc/toolgate-key/%s" .)) }}{{ end -}}
{{- $config = merge $config (dict "version" 1 "listen" "0.0.0.0:8080" "admin" "0.0.0.0:9090" "key" $keys) -}}
{{- if .Values.tlsSecret -}}
{{- if eq .Values.mode "istio" }}{{ fail "tlsSecret needs the mode envoy: in the mode istio the mesh terminates TLS" }}{{ end -}}
{{- $_ := set $config "tls" (dict "certFile" "/etc/toolgate-tls/tls.crt" "keyFile" "/etc/toolgate-tls/tls.key") -}}
{{- end -}}
{{- if .Values.policies -}}
{{- $policy := $config.policy | default dict -}}
{{- $_ := set $config "policy" (set $policy "paths" (prepend ($policy.paths | default list) "/etc/toolgate-policies")) -}}
{{- end -}}
{{- if .Values.audit.volume -}}
{{- $config = merge $config (dict "audit" (dict "file" "/data/audit.jsonl")) -}}
{{- else if ne (dig "audit" "file" "-" $config) "-" -}}
{{- fail "config.audit.file needs audit.volume, which is mounted at /data: the containers' own files are read-only" -}}
{{- end -}}
{{- toYaml $config -}}
{{- end -}}
