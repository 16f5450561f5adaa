package harness

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Journaled returns how often text is in the file "journal", which a scripted
// stdio server writes in the process's folder.
func (p *Process) Journaled(t testing.TB, text string) int {
	t.Helper()
	journal, err := os.ReadFile(filepath.Join(p.Dir, "journal"))
	if !errors.Is(err, fs.ErrNotExist) {
		Must(t, err)
	}
	return strings.Count(string(journal), text)
}

// AwaitJournaled waits until Journaled is at least n.
func (p *Process) AwaitJournaled(t testing.TB, text string, n int) {
	t.Helper()
	Eventually(t, "the journal has "+text, func() bool { return p.Journaled(t, text) >= n })
}
