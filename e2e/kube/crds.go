package kube

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"toolgate/e2e/harness"
)

// InstallCRDs installs the definitions in files of a Go module, named as
// path@version, and waits until they are served.
func (c *Cluster) InstallCRDs(t testing.TB, module string, files ...string) {
	t.Helper()
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	download.Dir = c.dir // Outside the project, so that its go.sum stays as it is.
	out, err := download.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", download, err, out)
	}
	var found struct{ Dir string }
	harness.Must(t, json.Unmarshal(out, &found))
	args := []string{"create"}
	for _, file := range files {
		args = append(args, "-f", filepath.Join(found.Dir, file))
	}
	n := &Namespace{Name: "default", t: t, cluster: c, kubeconfig: c.Kubeconfig}
	n.Kubectl(args...).OK()
	// kubectl wait fails on a definition that has no conditions yet.
	harness.Eventually(t, "the CRDs are established", func() bool {
		return n.Kubectl("wait", "crd", "--all", "--for=condition=Established", "--timeout=0").Code == 0
	})
}
