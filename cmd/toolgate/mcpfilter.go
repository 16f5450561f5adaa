package main

import (
	"context"

	"github.com/spf13/cobra"

	"toolgate/gateway"
)

const defaultFilterAddress = "127.0.0.1:9002"

func newMCPFilter(g *globals) *cobra.Command {
	var listen, admin, envoyAdmin, check string
	cmd := &cobra.Command{
		Use:   "mcpfilter",
		Short: "Run only the filter between Envoy and the MCP servers",
		Long: `Run the HTTP service that relays calls to the MCP servers, filters their lists
and keeps their keys from callers. It refuses a request that has no grant from
extauthz. The two services must share the config's key.`,
		Example: `  toolgate mcpfilter
  toolgate mcpfilter --listen unix:/run/toolgate/mcpfilter.sock`,
		Args: cobra.NoArgs,
		RunE: g.service(func(ctx context.Context, o gateway.Options) error {
			o.Admin, o.EnvoyAdmin, o.Extauthz = admin, envoyAdmin, check
			return gateway.Filter(ctx, o, listen)
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", defaultFilterAddress, "`address` to listen on: host:port or unix:/path")
	cmd.Flags().StringVar(&admin, "admin", "", "`address` of /metrics (default: the config's admin, if that is set)")
	cmd.Flags().StringVar(&envoyAdmin, "envoy-admin", "", "on SIGTERM, first drain the Envoy whose admin interface is at this `socket`")
	cmd.Flags().StringVar(&check, "extauthz", "", "`address` of extauthz, to end the open streams of a token that is revoked there")
	return cmd
}
