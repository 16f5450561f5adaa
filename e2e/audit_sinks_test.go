package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"toolgate/e2e/harness"
)

const dropped = "toolgate_audit_dropped_total"

// warnings counts the lines of a log at the level of a warning or above that have one of the words.
func warnings(log string, words ...string) (n int) {
	for line := range strings.Lines(log) {
		for _, word := range words {
			if (strings.Contains(line, "WARN") || strings.Contains(line, "ERROR")) && strings.Contains(line, word) {
				n++
				break
			}
		}
	}
	return n
}

func TestAuditFileIsPrivateAndFlushedAtShutdown(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		gw, srv := startAudited(t, mode, "audit: {file: logs/new/audit.jsonl}")
		release, c := holdTool(srv), gw.Modern(t, "ops", harness.Reader)
		for range 20 {
			c.Call("get_item", `{}`).WantOK()
		}
		call := c.Begin(c.Message("99", "tools/call", harness.CallParams("get_slow", `{}`)))
		awaitCalls(t, srv, "get_slow", 1)
		gw.Signal(syscall.SIGTERM)
		gw.Await("the port closes", func() bool { return !harness.Listening(gw.Addr) })
		close(release)
		call.Reply().WantOK()
		wantEqual(t, "the exit code", gw.Wait(), 0)
		wantEqual(t, "the number of records", len(gw.AuditFile(t, "logs/new/audit.jsonl").Records(fields{"success": "true"})), 21)
		wantEqual(t, "stdout", gw.Stdout(), "")
		info, err := os.Stat(filepath.Join(gw.Dir, "logs/new/audit.jsonl"))
		harness.Must(t, err)
		wantEqual(t, "the file's mode", info.Mode(), 0o600)
	})
}

func TestAuditFileIsRotated(t *testing.T) {
	const oldRecord = `{"v":1,"tool":"earlier"}` + "\n"
	for _, row := range []struct {
		name, rotate string
		size, keep   int
	}{
		{"by default", "", 5 << 20, 3},
		{"as configured", ", rotate: {size: 1MiB, keep: 1}", 1 << 20, 1},
	} {
		t.Run(row.name, func(t *testing.T) {
			harness.Each(t, func(t *testing.T, mode harness.Mode) {
				srv, dir := harness.NewServer(t, harness.ServerSpec{}), t.TempDir()
				file := filepath.Join(dir, "audit.jsonl")
				// Each start finds a file that one more record would overfill.
				for round := range row.keep + 2 {
					harness.WriteFile(t, file, strings.Repeat(oldRecord, row.size/len(oldRecord)-1))
					gw := harness.Start(t, mode, harness.Spec{Config: "audit: {file: " + file + row.rotate + "}\nservers:" + srv.Entry("ops")})
					gw.Modern(t, "ops", harness.Reader).Call("get_item", `{}`).WantOK()
					var files []string
					gw.Await(fmt.Sprintf("the file is rotated in round %d", round), func() bool {
						data, err := os.ReadFile(file)
						files, _ = filepath.Glob(filepath.Join(dir, "audit*.jsonl*"))
						backups := 0
						for _, name := range files {
							if info, err := os.Stat(name); err == nil && info.Size() > int64(row.size/2) && info.Mode() == 0o600 {
								backups++
							}
						}
						return err == nil && len(data) < 4096 && strings.Contains(string(data), "get_item") && backups == min(round+1, row.keep)
					})
					gw.Stop()
				}
			})
		})
	}
}

func TestTwoProcessesNeverWriteOneFile(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		file := filepath.Join(t.TempDir(), "audit.jsonl")
		config := "key: {env: KEY}\naudit: {file: " + file + "}\nservers:" + harness.NewServer(t, harness.ServerSpec{}).Entry("ops")
		env := harness.TokenEnv()
		env["KEY"], env["ENVOY_BIN"] = sealingKey, harness.Envoy(t)
		spec := harness.Spec{Config: config, Env: env}
		first := harness.Start(t, mode, spec)
		second := harness.Launch(t, spec.Write(t, harness.FreeAddr(t)), env, harness.Binary(t), string(mode))
		wantEqual(t, "the second failed", second.Wait() > 0, true)
		wantContains(t, second.Stderr(), "audit.jsonl")
		// A crash leaves no lock behind.
		first.Signal(syscall.SIGKILL)
		first.Wait()
		harness.Start(t, mode, spec)
	})
}

func TestSeparateServicesWriteSeparateFiles(t *testing.T) {
	t.Parallel()
	addr, extauthzAddr, filterAddr, binary := harness.FreeAddr(t), harness.FreeAddr(t), harness.FreeAddr(t), harness.Binary(t)
	srv, env := harness.NewServer(t, harness.ServerSpec{}), harness.TokenEnv()
	env["KEY"] = sealingKey
	dir := harness.Spec{Config: "key: {env: KEY}\naudit: {file: audit.jsonl}\nservers:" + srv.Entry("ops")}.Write(t, addr)
	extauthz := harness.Launch(t, dir, env, binary, "extauthz", "--listen", extauthzAddr)
	filter := harness.Launch(t, dir, env, binary, "mcpfilter", "--listen", filterAddr)
	bootstrap := harness.Launch(t, dir, nil, binary, "envoy-config", "--extauthz", extauthzAddr, "--filter", filterAddr)
	wantEqual(t, "envoy-config's exit code", bootstrap.Wait(), 0)
	harness.WriteFile(t, filepath.Join(dir, "envoy.yaml"), bootstrap.Stdout())
	gw := harness.Attach(harness.Launch(t, dir, nil, harness.Envoy(t), "-c", "envoy.yaml", "--disable-hot-restart", "--concurrency", "1", "-l", "warn"), addr, nil)

	c := gw.Modern(t, "ops", harness.Reader)
	c.Call("get_item", `{}`).WantOK()
	c.Call("reboot", `{}`).WantError(http.StatusOK, invalidParams)
	extauthz.Stop()
	filter.Stop()
	for file, tool := range map[string]string{"audit.jsonl": "get_item", "audit.extauthz.jsonl": "reboot"} {
		records := gw.AuditFile(t, file).AwaitCount(1, nil)
		wantEqual(t, "the number of records in "+file, len(records), 1)
		records[0].Want(fields{"tool": tool, "caller": "reader"})
	}
}

func TestDeadCollectorFailsNoCall(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		for _, protocol := range []string{"grpc", "http/protobuf"} {
			t.Run(protocol, func(t *testing.T) {
				t.Parallel()
				metrics := harness.NewMetrics(t)
				gw, _ := startAudited(t, mode, metrics.Config()+"tracing: {endpoint: http://"+harness.FreeAddr(t)+", protocol: "+protocol+"}")
				c := gw.Modern(t, "ops", harness.Reader)
				for range 2 {
					before := metrics.Value(dropped, fields{"sink": "spans"})
					c.Call("get_item", `{}`).WantOK()
					metrics.Await(dropped, fields{"sink": "spans"}, before+1)
				}
				wantEqual(t, "the exit code", gw.Stop(), 0)
				wantEqual(t, "the number of records", len(gw.Audit(t).Records(nil)), 2)
				wantEqual(t, "the number of warnings", warnings(gw.Stderr(), "span", "collector", "export"), 1)
			})
		}
	})
}

func TestSilentCollectorHoldsUpNoCall(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		silent, err := net.Listen("tcp", harness.FreeAddr(t))
		harness.Must(t, err)
		defer func() { _ = silent.Close() }()
		gw, _ := startAudited(t, mode, "tracing: {endpoint: http://"+silent.Addr().String()+"}")
		c := gw.Modern(t, "ops", harness.Reader)
		for range 200 {
			c.Call("get_item", `{}`).WantOK()
		}
		gw.Audit(t).AwaitCount(200, fields{"success": "true"})
		wantEqual(t, "the exit code", gw.Stop(), 0)
	})
}
