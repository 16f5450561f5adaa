package cli

import (
	"regexp"
	"testing"

	"toolgate/e2e/harness"
)

func TestMatrixAsksALiveServer(t *testing.T) {
	t.Parallel()
	dir := harness.Spec{Config: "servers:" + harness.NewServer(t, harness.ServerSpec{}).Entry("ops")}.Write(t, harness.FreeAddr(t))
	matrix := harness.Launch(t, dir, nil, harness.Binary(t), "policy", "matrix", "--live", "--mode", "read")
	wantExit(t, matrix, 0)

	for _, row := range []string{`get_item +read +yes`, `create_item +standard +-`} {
		if !regexp.MustCompile(`(?m)^` + row + `$`).MatchString(matrix.Stdout()) {
			t.Errorf("no row %q in:\n%s", row, matrix.Stdout())
		}
	}
}
