package harness

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// Planted is a gateway that has been sent a marker secret in every position
// that toolgate redacts. Each call's arguments also have "note":"readable".
type Planted struct {
	*Gateway
	// Traces holds the trace of each request.
	Traces []string

	// markers maps each secret to a name for its position.
	markers map[string]string
}

// WantNoMarker fails the test for each marker in text.
func (p *Planted) WantNoMarker(t testing.TB, where, text string) {
	t.Helper()
	for marker, position := range p.markers {
		if at := strings.Index(text, marker); at >= 0 {
			t.Errorf("the marker for %q is in %s: %.240s", position, where, text[max(0, at-120):])
		}
	}
}

// PlantMarkers starts a gateway with more top-level config, plants the markers
// in allowed and refused requests, and checks that no reply has one.
func PlantMarkers(t testing.TB, mode Mode, config string) *Planted {
	t.Helper()
	p := &Planted{markers: map[string]string{Reader: "the caller's token", Admin: "another caller's token"}}
	serverKey, sealingKey := p.mark("the server's key"), p.mark("the sealing key")+strings.Repeat("0", 20)
	srv := NewServer(t, ServerSpec{})
	srv.OnTool("get_item", Returns(TextResult("done")))
	srv.On("resources/read", func(x *Exchange) { x.List(`{"contents":[]}`) })
	p.Gateway = Start(t, mode, Spec{
		Config: config + "\nkey: {env: KEY}\naudit: {redactKeys: [community]}\nservers:" +
			srv.Entry("ops", "headers: {X-Api-Key: {env: SERVER_KEY}}", `resources: [{match: "pg://*", mode: read}]`),
		Env: map[string]string{"KEY": sealingKey, "SERVER_KEY": serverKey},
	})
	c := NewClient(t, p.URL+"/ops/mcp?access_token="+p.mark("the query"), Reader).Connect(Modern)
	values := append(p.values(), serverKey, sealingKey, Reader, Admin)
	for _, member := range append(p.keyed(), members(values)...) {
		for _, tool := range []string{"get_item", "delete_item"} {
			reply := c.Call(tool, `{"note":"readable",`+member+`}`, p.trace()).WantStatus(http.StatusOK)
			p.WantNoMarker(t, "a reply", reply.Body())
		}
	}
	for _, scheme := range []string{"pg", "hidden"} {
		uri := scheme + "://ann:" + p.mark("a URI's password") + "@db.example/a?api_key=" + p.mark("a URI's query")
		// A refusal names the caller's own URI, so the reply is not checked.
		c.Request("resources/read", `{"uri":"`+uri+`"}`, p.trace()).WantStatus(http.StatusOK)
	}
	p.plantInErrors(t, c, srv, values, serverKey)
	reply := c.Request("ping", `{}`, "Authorization: Bearer "+p.mark("a wrong token"), p.trace()).WantStatus(http.StatusUnauthorized)
	p.WantNoMarker(t, "a reply", reply.Body())
	reply = c.Post(`{"password":"`+p.mark("a malformed body")+`",`, p.trace()).WantStatus(http.StatusBadRequest)
	p.WantNoMarker(t, "a reply", reply.Body())
	srv.OnTool("get_item", Returns(TextResult(p.mark("a result"))))
	c.Call("get_item", `{"note":"readable"}`, p.trace()).WantOK()
	return p
}

// plantInErrors has the server fail with each value. Its errors reach the
// caller with only the server's key removed.
func (p *Planted) plantInErrors(t testing.TB, c *Client, srv *Server, values []string, serverKey string) {
	t.Helper()
	for _, value := range append(values, `{"password":"`+p.mark("JSON in an error")+`"}`) {
		text := "login failed: " + value
		for _, handler := range []Handler{
			func(x *Exchange) { x.Error(-32000, text) },
			Returns(WithMembers(TextResult(text), `"isError":true`)),
		} {
			srv.OnTool("get_failure", handler)
			if reply := c.Call("get_failure", `{"note":"readable"}`, p.trace()); strings.Contains(reply.Body(), serverKey) {
				t.Errorf("the server's key is in %s", reply)
			}
		}
	}
}

// keyed returns members of an object that are secret because of a name.
func (p *Planted) keyed() []string {
	var byKey []string
	for _, key := range []string{
		"password", "DB_PASSWORD", "passwd", "passphrase", "clientSecret", "access-token", "api key", "X-API-Key", "myApiKey", "apikey",
		"auth", "Authorization", "credential", "credentials", "private_key", "privatekey", "Set-Cookie", "snmpCommunity",
	} {
		byKey = append(byKey, fmt.Sprintf(`%q:%q`, key, p.mark("the key "+key)))
	}
	return []string{
		strings.Join(byKey, ","),
		`"pass\u0077ord":"` + p.mark("an escaped key") + `"`,
		`"a":[{"b":{"c":[{"token":"` + p.mark("a deep key") + `"}]}}]`,
		`"secret":{"list":["` + p.mark("an object under a key") + `"]}`,
		`"env":[{"name":"DB_PASSWORD","value":"` + p.mark("a pair") + `"},{"value":"` + p.mark("a reversed pair") + `","name":"API_KEY"}]`,
		`"body":` + Quote(`{"password":"`+p.mark("JSON in a string")+`","more":`+Quote(`{"token":"`+p.mark("JSON in a string twice")+`"}`)+`}`),
		`"long":` + Quote(`{"password":"`+p.mark("JSON in a string that is cut")+`","pad":"`+strings.Repeat("x", 5000)+`"}`),
	}
}

// values returns texts that are secret by their shape.
func (p *Planted) values() []string {
	encode := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	return []string{
		"Bearer " + p.mark("a Bearer value"),
		encode(`{"alg":"HS256"}`) + "." + encode(`{"sub":"ann"}`) + "." + p.mark("a JWT"),
		"-----BEGIN RSA PRIVATE KEY-----\n" + p.mark("a PEM key") + "\n-----END RSA PRIVATE KEY-----",
		"-----BEGIN PRIVATE KEY-----\n" + p.mark("a PEM key that is cut") + strings.Repeat("A", 3000) + "\n-----END PRIVATE KEY-----",
		"postgres://ann:" + p.mark("a URL's password") + "@db.example/a",
	}
}

func members(values []string) (out []string) {
	for _, value := range values {
		out = append(out, `"text":`+Quote("use "+value+" here"))
	}
	return out
}

func (p *Planted) mark(position string) string {
	marker := fmt.Sprintf("Marker%03dq7Zk2Xw9", len(p.markers))
	p.markers[marker] = position
	return marker
}

func (p *Planted) trace() string {
	parent := NewParent()
	p.Traces = append(p.Traces, parent.Trace)
	return parent.Header()
}
