apiVersion: v2
name: toolgate
description: Authentication, policy, audit and token economy in front of MCP servers
type: application
version: 0.1.0
appVersion: 0.1.0
# The sleep action of a preStop hook is on by default from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [mcp, gateway, envoy, opa]
