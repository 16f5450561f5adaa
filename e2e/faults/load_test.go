//go:build heavy

package faults

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolgate/e2e/harness"
)

// load is a caller of each era that reads, writes and tries what it may not, round after round.
type load struct {
	t       *testing.T
	srv     *harness.Server
	callers [2]tally
	stop    func()

	mu     sync.Mutex
	writes []outcome
	// runs counts by id. create_item counts itself, because a restarted server
	// also receives calls that it turns away for their session.
	runs map[string]int
}

// tally counts rounds. A round is good if every call got the answer of a healthy gateway.
type tally struct{ good, bad atomic.Int64 }

// startLoad returns once the load is being served. When the test ends, it
// checks what reached the server.
func startLoad(t *testing.T, gw *harness.Gateway, srv *harness.Server) *load {
	t.Helper()
	l, done := &load{t: t, srv: srv, runs: map[string]int{}}, make(chan struct{})
	srv.OnTool("create_item", func(x *harness.Exchange) {
		l.mu.Lock()
		l.runs[x.Get("params.arguments.id").Str]++
		l.mu.Unlock()
		harness.Echo(x)
	})
	var running sync.WaitGroup
	l.stop = sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
	t.Cleanup(l.verify)
	for i, era := range []harness.Era{harness.Legacy, harness.Modern} {
		c, stranger := gw.Connect(t, era, "ops", harness.Standard), gw.Modern(t, "ops", "")
		running.Go(func() {
			for {
				if l.round(c, stranger) {
					l.callers[i].good.Add(1)
				} else {
					l.callers[i].bad.Add(1)
				}
				select {
				case <-done:
					return
				case <-time.After(25 * time.Millisecond):
				}
			}
		})
	}
	l.awaitService()
	return l
}

func (l *load) round(c, stranger *harness.Client) bool {
	read, write := call(l.t, c, "get_item", ""), l.write(c, "create_item", "")
	for _, o := range []outcome{read, write} {
		if o.ok() && gjson.Get(o.text(), "id").Str != o.id {
			l.t.Errorf("call %s got the result of another: %s", o.id, o)
		}
	}
	noToken := call(l.t, stranger, "create_item", `,"note":"`+forbidden+`"`)
	hidden := call(l.t, c, "delete_item", `,"note":"`+forbidden+`"`)
	denied := call(l.t, c, "create_item", `,"env":"`+forbidden+`"`)
	return read.ok() && write.ok() && noToken.status == http.StatusUnauthorized &&
		gjson.Get(hidden.message, "error.code").Int() == -32602 && denied.fault().Get("code").Str == "POLICY_DENIED"
}

// write makes a call that verify will compare with the server's record.
func (l *load) write(c *harness.Client, tool, members string) outcome {
	o := call(l.t, c, tool, members)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes = append(l.writes, o)
	return o
}

// awaitService waits until each caller, with the session that it began with, has had more good rounds.
func (l *load) awaitService() {
	l.t.Helper()
	l.await("the load is served", func(c *tally) int64 { return c.good.Load() })
}

func (l *load) awaitOutage() {
	l.t.Helper()
	l.await("the load meets the fault", func(c *tally) int64 { return c.bad.Load() })
}

func (l *load) await(what string, count func(*tally) int64) {
	l.t.Helper()
	const rounds = 5
	first, second := count(&l.callers[0]), count(&l.callers[1])
	harness.Eventually(l.t, what, func() bool {
		return count(&l.callers[0]) >= first+rounds && count(&l.callers[1]) >= second+rounds
	})
}

// wantUnharmed wants the load to be served still, and never to have failed.
func (l *load) wantUnharmed() {
	l.t.Helper()
	l.awaitService()
	if bad := l.callers[0].bad.Load() + l.callers[1].bad.Load(); bad > 0 {
		l.t.Errorf("%d rounds of small calls failed, want none", bad)
	}
}

func (l *load) verify() {
	l.stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.srv.Received("tools/call") {
		if strings.Contains(r.Body, forbidden) {
			l.t.Errorf("an unauthorized call reached the server: %.300s", r.Body)
		}
		if r.Get("params.name").Str != "create_item" {
			l.runs[r.Get("params.arguments.id").Str]++
		}
	}
	for _, o := range l.writes {
		if n := l.runs[o.id]; n > 1 || n == 0 && o.ok() || n == 1 && o.fault().Get("retryable").Bool() {
			l.t.Errorf("write %s ran %d times, and got %s", o.id, n, o)
		}
	}
}
