package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"toolgate/e2e/harness"
)

// Account is a ServiceAccount. Its Kubectl has that account's rights.
type Account struct{ *Namespace }

// ChartAccount makes the ServiceAccount, Roles and RoleBindings that the chart
// renders in this namespace for a toolgate config, and returns that account.
func (n *Namespace) ChartAccount(config string) Account {
	n.t.Helper()
	chart := filepath.Join(harness.Root(n.t), "deploy/helm/toolgate")
	// The test cache does not see what helm reads.
	harness.Must(n.t, filepath.WalkDir(chart, func(_ string, _ os.DirEntry, err error) error { return err }))
	values := "image: {repository: toolgate}\nconfig:\n  " + strings.ReplaceAll(config, "\n", "\n  ")
	objects := n.run(values, "helm", []string{"template", "gw", chart, "-f", "-", "-s", "templates/serviceaccount.yaml", "-s", "templates/role.yaml"}).OK()
	// The objects name their namespaces, which may be several.
	anywhere := *n
	anywhere.Name = ""
	anywhere.Create(objects).OK()

	token := strings.TrimSpace(n.Kubectl("create", "token", "gw-toolgate").OK())
	own, c := *n, n.cluster
	own.kubeconfig = c.write(n.t, n.Name+".kubeconfig", fmt.Sprintf(kubeconfig, c.URL, c.CAFile, token, n.Name))
	return Account{&own}
}

// Env is the environment of a gateway that acts as the account.
func (a Account) Env() map[string]string { return map[string]string{"KUBECONFIG": a.kubeconfig} }
