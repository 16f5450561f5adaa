{{/* The names of the Deployments that toolgate scales, by namespace, as YAML. Empty if there are none. */}}
{{- define "toolgate.scaled" -}}
{{- $scaled := dict -}}
{{- range $name, $server := .Values.config.servers -}}
{{- with (($server).runtime).kubernetes -}}
{{- $deployment := required (printf "config.servers.%s.runtime.kubernetes.deployment is needed" $name) .deployment | toString -}}
{{- $namespace := .namespace | default $.Release.Namespace | toString -}}
{{- $_ := set $scaled $namespace (append (get $scaled $namespace | default list) $deployment | uniq) -}}
{{- end -}}
{{- end -}}
{{- with $scaled }}{{ toYaml . }}{{ end -}}
{{- end -}}
