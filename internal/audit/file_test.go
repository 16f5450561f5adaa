package audit

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestRotationKeepsWholeLinesInPrivateFiles(t *testing.T) {
	line := lineOf(t, sample())
	for limit, perFile := range map[int]int{len(line)*2 + 9: 2, 10: 1} {
		path := filepath.Join(t.TempDir(), "logs", "audit.jsonl")
		run(t, Options{File: path, RotateBytes: int64(limit), Keep: 2}, slices.Repeat([]*Record{sample()}, 10)...)
		names, err := filepath.Glob(path + "*")
		if err != nil || !slices.Equal(names, []string{path, path + ".1", path + ".2"}) {
			t.Fatalf("files %v, %v", names, err)
		}
		for _, name := range names {
			text, err := os.ReadFile(name)
			must(t, err)
			info, err := os.Stat(name)
			must(t, err)
			if string(text) != strings.Repeat(line, perFile) || info.Mode().Perm() != 0o600 {
				t.Errorf("%s (%v) holds %s", name, info.Mode(), text)
			}
		}
	}
}

func TestFileHasOneWriterAndATornEndIsClosed(t *testing.T) {
	o := Options{File: filepath.Join(t.TempDir(), "audit.jsonl")}
	must(t, os.WriteFile(o.File, []byte(`{"v"`), 0o600))
	first := begin(t, o)
	if _, err := New(t.Context(), o); err == nil || !strings.Contains(err.Error(), "in use by another") {
		t.Errorf("a second writer got %v", err)
	}
	must(t, first.Close(t.Context()))
	run(t, o, sample())
	if text, err := os.ReadFile(o.File); string(text) != "{\"v\"\n"+lineOf(t, sample()) {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestDevicesAreWrittenWithoutRotation(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(fifo, 0o600))
	dropped := 0
	o := Options{File: fifo, RotateBytes: 1, Keep: 1, Log: slog.New(slog.DiscardHandler), Dropped: func(_ string, n int) { dropped += n }}
	run(t, o, sample(), sample())
	if names, _ := filepath.Glob(fifo + "*"); dropped != 0 || len(names) != 1 {
		t.Errorf("dropped %d, files %v", dropped, names)
	}
}
