package recovery

import (
	"sync"
	"testing"

	"toolgate/e2e/harness"
)

func TestAbandonedSessionsAndRecoveriesLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	const workers, sessions, recoveries, slack = 4, 10_000, 1000, 25
	srv, metrics := stateful(t, nil), harness.NewMetrics(t)
	srv.On("GET", func(x *harness.Exchange) {
		x.Stream(": open\n\n")
		x.Hold(nil)
	})
	gw := start(t, harness.Serve, srv.Entry("ops")+"\n"+metrics.Config()+"\n")
	c := gw.Legacy(t, "ops", harness.Reader)
	c.Call("get_item", `{}`).WantOK()
	before := map[string]float64{}
	for _, name := range []string{"go_goroutines", "process_open_fds"} {
		before[name] = metrics.Await(name, nil, 1)
	}

	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			leaver := gw.Client(t, "ops", harness.Reader)
			defer leaver.Transport.CloseIdleConnections()
			for i := range sessions / workers {
				leaver.Session = ""
				leaver.Session = leaver.Request("initialize", harness.InitializeParams).WantOK().Header.Get("Mcp-Session-Id")
				if i%25 == 0 {
					leaver.Get().WantStatus(200).Close()
				}
			}
		})
	}
	group.Wait()
	stream := c.Get().WantStatus(200)
	for range recoveries {
		srv.ForgetSessions()
		c.Call("get_item", `{}`).WantOK()
	}
	stream.Close()

	for name, was := range before {
		harness.Eventually(t, name+" is back where it was", func() bool { return metrics.Value(name, nil) <= was+slack })
	}
}
