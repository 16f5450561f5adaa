//go:build heavy

package faults

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/e2e/harness"
)

func drip(x *harness.Exchange) {
	x.JSON(http.StatusOK, `{"jsonrpc":"2.0",`)
	for x.Context().Err() == nil {
		_, _ = io.WriteString(x.W, " ") // The gateway may have left.
		_ = http.NewResponseController(x.W).Flush()
		time.Sleep(50 * time.Millisecond)
	}
}

func endlessEvent(x *harness.Exchange) {
	x.Stream("data: ")
	for x.Context().Err() == nil {
		x.Stream(strings.Repeat("x", 64<<10))
	}
}

// gzipBomb unpacks to 4 GiB, as a series of gzip members.
func gzipBomb(t *testing.T) harness.Handler {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, err := w.Write(bytes.Repeat([]byte(" "), 4<<20))
	harness.Must(t, err)
	harness.Must(t, w.Close())
	return func(x *harness.Exchange) {
		x.W.Header().Set("Content-Encoding", "gzip")
		x.JSON(http.StatusOK, strings.Repeat(member.String(), 1024))
	}
}

func TestServerMisbehaves(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		handler       harness.Handler
		timeout, code string
	}{
		"hangs":         {hang, "1s", "UPSTREAM_TIMEOUT"},
		"drips":         {drip, "1s", "UPSTREAM_TIMEOUT"},
		"endless event": {endlessEvent, "5m", "RESULT_TOO_LARGE"},
		"gzip bomb":     {gzipBomb(t), "5m", "RESULT_TOO_LARGE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			srv, released := newServer(t), make(chan struct{}, 8)
			srv.OnTool("create_badly", func(x *harness.Exchange) {
				fault.handler(x)
				released <- struct{}{}
			})
			d := startSplit(t, "limits: {responseBytes: 2MiB}\nservers:"+srv.Entry("ops")+srv.Entry("bad", "timeout: "+fault.timeout), "")
			l := startLoad(t, d.Gateway, srv)
			harness.EachEra(t, func(t *testing.T, era harness.Era) {
				c := d.Connect(t, era, "bad", harness.Standard)
				wantFault(t, l.write(c, "create_badly", ""), fault.code, false)
				harness.Receive(t, "the gateway lets go of the server", released)
				c.Call("get_item", `{}`).WantOK()
			})
			l.wantUnharmed()
		})
	}
}

func TestClientNeverReads(t *testing.T) {
	t.Parallel()
	srv, released := newServer(t), make(chan struct{}, 1)
	srv.OnTool("get_flood", func(x *harness.Exchange) {
		event := harness.Notification("notifications/message", `{"level":"info","data":"`+strings.Repeat("x", 32<<10)+`"}`)
		for x.Context().Err() == nil {
			x.Event(event)
		}
		released <- struct{}{}
	})
	d := startSplit(t, "servers:"+srv.Entry("ops"), "")
	l, c := startLoad(t, d.Gateway, srv), d.Legacy(t, "ops", harness.Reader)
	c.Timeout = time.Hour
	c.Call("get_flood", `{}`).WantStatus(http.StatusOK)

	// The gateway bears with a client for 30 s, and with the server for 5 minutes.
	select {
	case <-released:
	case <-time.After(3 * harness.Patience):
		t.Fatal("the gateway still holds the call of a client that does not read")
	}
	d.filter.Audit(t).Await(harness.Fields{"tool": "get_flood", "success": "false"})
	l.wantUnharmed()
}

func TestAuditDiskIsFull(t *testing.T) {
	t.Parallel()
	srv := newServer(t)
	d := startSplit(t, "servers:"+srv.Entry("ops"), ">/dev/full")
	l := startLoad(t, d.Gateway, srv)
	for _, s := range []*service{d.extauthz, d.filter} {
		s.Await("it warns", func() bool { return strings.Contains(s.Stderr(), "no space left") })
	}
	l.wantUnharmed()
}
