package main

import (
	"github.com/spf13/cobra"

	"toolgate/gateway"
)

func newServe(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway in one process, with no Envoy",
		Long: `Run the gateway on the config's listen address with no Envoy. Tokens, policy
and answers are the same as under "toolgate up".

SIGINT or SIGTERM lets calls in flight finish. A second signal stops at once.`,
		Example: `  toolgate serve
  toolgate serve --config /etc/toolgate/toolgate.yaml --log-format json`,
		Args: cobra.NoArgs,
		RunE: g.service(gateway.Serve),
	}
}
