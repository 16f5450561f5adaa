apiVersion: v1
kind: Pod
metadata:
  name: {{ include "toolgate.name" . }}-test
  namespace: {{ .Release.Namespace }}
  # Not the gateway's labels, which would put this pod behind its Service.
  labels: {app.kubernetes.io/name: toolgate-test}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    # A mesh's sidecar must be up before the probe, and must not outlive it.
    sidecar.istio.io/nativeSidecar: "true"
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "toolgate.podSecurity" . | nindent 2 }}
  containers:
    - name: probe
      {{- include "toolgate.image" . | nindent 6 }}
      {{- include "toolgate.containerSecurity" . | nindent 6 }}
      resources: {{ toJson .Values.extauthz.resources }}
      command: [/toolgate]
      args: [probe, "{{ include "toolgate.scheme" . }}://{{ include "toolgate.name" . }}:{{ int .Values.service.port }}"]
