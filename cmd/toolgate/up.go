package main

import (
	"github.com/spf13/cobra"

	"toolgate/gateway"
)

func newUp(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "up",
		Short: "Run Envoy, extauthz and mcpfilter together",
		Long: `Run the whole gateway: a real Envoy on the config's listen address, joined to
extauthz and mcpfilter by private Unix sockets. Envoy is $ENVOY_BIN, else envoy
on PATH; without one, use "toolgate serve".

SIGINT or SIGTERM lets calls in flight finish. A second signal stops at once.`,
		Example: `  toolgate up
  ENVOY_BIN=/opt/envoy/envoy toolgate up --config /etc/toolgate/toolgate.yaml`,
		Args: cobra.NoArgs,
		RunE: g.service(gateway.Up),
	}
}
