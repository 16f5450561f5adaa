package main

import "github.com/spf13/cobra"

func newPolicy(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Test the policy, and see what it decides",
		Long: `See what the policy does before it ships. These commands read the config and the
Rego, and need neither a running gateway nor its secrets.`,
		// Cobra checks the arguments only of a command that runs. A misspelled
		// subcommand must not pass in CI.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newPolicyTest(g), newPolicyExplain(g), newPolicyMatrix(g))
	cmd.AddCommand(newPolicyReplay(g))
	return cmd
}
