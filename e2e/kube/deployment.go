package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"toolgate/e2e/harness"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: 0
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: server
          image: server
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

// Deployment is one whose pod a test plays.
type Deployment struct {
	namespace *Namespace
	name      string
}

type deploymentState struct {
	Metadata struct{ Generation int }
	Spec     struct{ Replicas int }
}

// Deployment makes a Deployment with no replicas.
func (n *Namespace) Deployment(name string) *Deployment {
	n.t.Helper()
	n.Create(fmt.Sprintf(deployment, name)).OK()
	return &Deployment{n, name}
}

// Play has srv listen while the Deployment has replicas, until the test ends.
// The test must not stop or restart srv itself.
func (d *Deployment) Play(srv *harness.Server) {
	ctx, done := d.namespace.t.Context(), make(chan struct{})
	d.namespace.t.Cleanup(func() { <-done })
	srv.Stop()
	go func() {
		defer close(done)
		for seen := 1; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			now, err := d.read(ctx)
			if err != nil || now.Metadata.Generation == seen {
				continue
			}
			if seen = now.Metadata.Generation; now.Spec.Replicas > 0 {
				srv.Restart()
			} else {
				srv.Stop()
			}
		}
	}()
}

// Want ends the test unless the Deployment has been scaled so often, and has these replicas.
func (d *Deployment) Want(replicas, scales int) {
	t := d.namespace.t
	t.Helper()
	now, err := d.read(t.Context())
	harness.Must(t, err)
	if now.Spec.Replicas != replicas || now.Metadata.Generation-1 != scales {
		t.Fatalf("%s has %d replicas after %d scales, want %d after %d", d.name, now.Spec.Replicas, now.Metadata.Generation-1, replicas, scales)
	}
}

// Await waits until the Deployment has these replicas.
func (d *Deployment) Await(replicas int) {
	t := d.namespace.t
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%s has %d replicas", d.name, replicas), func() bool {
		now, err := d.read(t.Context())
		return err == nil && now.Spec.Replicas == replicas
	})
}

// read goes without kubectl, which is too slow to poll with.
func (d *Deployment) read(ctx context.Context) (now deploymentState, _ error) {
	c := d.namespace.cluster
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+"/apis/apps/v1/namespaces/"+d.namespace.Name+"/deployments/"+d.name, nil)
	if err != nil {
		return now, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.client.Do(request)
	if err != nil {
		return now, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return now, fmt.Errorf("reading %s: %s", d.name, response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&now)
	return now, err
}
