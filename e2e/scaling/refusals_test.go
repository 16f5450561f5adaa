//go:build heavy

package scaling

import (
	"strings"

	"toolgate/e2e/harness"
)

func failures(s scene) {
	s.srv.Stop()
	s.ns.Deployment("other")
	entry := func(name, deployment string) string {
		return s.srv.Entry(name, "runtime: {kubernetes: {deployment: "+deployment+"}, startTimeout: 2s, idle: 1s}")
	}
	allowed := "servers:" + entry("slow", "mcp") + entry("missing", "gone")
	gw := harness.Start(s.T, harness.Serve, harness.Spec{Config: allowed + entry("forbidden", "other"), Env: s.ns.ChartAccount(allowed).Env()})
	for server, cause := range map[string]string{"slow": "not ready within 2s", "missing": "does not exist", "forbidden": "does not allow"} {
		reply := gw.Modern(s, server, harness.Reader).Call("get_item", `{}`)
		fault := reply.WantToolError("RUNTIME_UNAVAILABLE")
		if !strings.Contains(fault.Get("message").Str, cause) || fault.Get("retryable").Bool() != (server == "slow") {
			s.Errorf("%s: got %s, want the cause %q", server, fault, cause)
		}
		for _, internal := range []string{"127.0.0.1", s.ns.Name, "serviceaccount", "/apis/"} {
			if strings.Contains(reply.Message(), internal) {
				s.Errorf("%s: the answer shows %q: %s", server, internal, reply.Message())
			}
		}
	}
	s.mcp.Await(0)
	s.mcp.Want(0, 2)
}

func rights(s scene) {
	far := s.cluster.Namespace(s)
	remote := far.Deployment("remote")
	s.ns.Deployment("remote")
	config := "servers:" + s.srv.Entry("ops", "runtime: {kubernetes: {deployment: mcp}}") + s.srv.Entry("plain") +
		s.srv.Entry("far", "runtime: {kubernetes: {deployment: remote, namespace: "+far.Name+"}}")
	account := s.ns.ChartAccount(config)
	remote.Play(s.srv)
	harness.Start(s.T, harness.Serve, harness.Spec{Config: config, Env: account.Env()}).Modern(s, "far", harness.Reader).Call("get_item", `{}`).WantOK()
	remote.Want(1, 1)

	for namespace, name := range map[string]string{s.ns.Name: "mcp", far.Name: "remote"} {
		var got []string
		for line := range strings.Lines(account.Kubectl("auth", "can-i", "--list", "--no-headers", "-n", namespace).OK()) {
			// Every account may review itself, and read the API's own description.
			if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "selfsubject") {
				got = append(got, strings.Fields(line)...)
			}
		}
		if want := "deployments.apps/scale [] [" + name + "] [get update]"; strings.Join(got, " ") != want {
			s.Errorf("in %s the account may: %s, want only %s", namespace, got, want)
		}
	}
	account.Kubectl("get", "deploy/mcp").WantRefused("Forbidden")
	account.Kubectl("get", "secrets").WantRefused("Forbidden")
	account.Kubectl("get", "--raw", "/apis/apps/v1/namespaces/"+s.ns.Name+"/deployments/remote/scale").WantRefused("Forbidden")
}
