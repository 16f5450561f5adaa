//go:build heavy

package panos

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"toolgate/e2e/harness"
)

const cacheAge = `result._meta.toolgate/cache.ageMs`

// unleaned returns a client of the server for this firewall, with no profile and
// no cache. Unlike the example, it gives the firewall's address as a secret.
func unleaned(t *testing.T, f *firewall) *harness.Client {
	t.Helper()
	env := environment(t)
	env["PANOS_HOST"] = hostOf(f.addr())
	return harness.Start(t, harness.Serve, harness.Spec{Env: env, Config: `
servers:
  panos: {command: [node804-panos-mcp], env: {PANOS_HOST: {env: PANOS_HOST}, PANOS_API_KEY: {env: PANOS_API_KEY}}}`,
	}).Legacy(t, "panos", harness.Admin)
}

func wantFit(t *testing.T, schema, value gjson.Result) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	harness.Must(t, compiler.AddResource("urn:tool", schema.Value()))
	compiled, err := compiler.Compile("urn:tool")
	harness.Must(t, err)
	harness.Must(t, compiled.Validate(value.Value()))
}

// wantTableOf wants a smaller table, in both copies, with all that the server's own result has.
func wantTableOf(t *testing.T, leaned, own *harness.Reply) {
	t.Helper()
	table, list := leaned.Get("result.structuredContent"), own.Get("result.structuredContent")
	if !reflect.DeepEqual(gjson.Parse(leaned.Text()).Value(), table.Value()) {
		t.Errorf("the copies differ: %s", leaned)
	}
	items, rows := list.Get("items").Array(), table.Get("rows").Array()
	if len(items) == 0 || len(rows) != len(items) || table.Get("rest.total").Int() != listLength || table.Get("total").Exists() {
		t.Fatalf("got %s for %s", table, list)
	}
	if len(table.Raw) >= len(list.Get("@ugly").Raw) {
		t.Errorf("%s is no smaller than %s", table, list)
	}
	for i, item := range items {
		cells := map[string]gjson.Result{}
		for j, column := range table.Get("columns").Array() {
			cells[column.String()] = rows[i].Get(fmt.Sprint(j))
		}
		for field, want := range item.Map() {
			if !reflect.DeepEqual(cells[field].Value(), want.Value()) {
				t.Fatalf("row %d has %s for %s, want %s", i, cells[field], field, want)
			}
		}
	}
}

func TestListsComeAsTablesAndOnlyConfigurationIsCached(t *testing.T) {
	t.Parallel()
	type list struct {
		tool, arguments string
		cached          bool
	}
	for model, lists := range map[string][]list{
		"PA-440": {
			{"get_security_rules", `{}`, true},
			{"get_security_rules", `{"verbose":true}`, true},
			{"get_security_rules", `{"fields":["name","uuid"]}`, true},
			{"get_security_rules", `{"pagination":{"limit":10,"offset":15}}`, true},
			{"get_nat_rules", `{}`, true},
			{"get_address_objects", `{}`, true},
			{"get_address_groups", `{}`, true},
			{"get_service_objects", `{}`, true},
			{"get_service_groups", `{}`, true},
			{"get_tags", `{}`, true},
			{"get_interfaces", `{}`, false},
			{"get_routing_table", `{}`, false},
			{"get_arp_table", `{}`, false},
			{"get_sessions", `{}`, false},
		},
		"Panorama": {
			{"panorama_get_pre_rules", `{"device_group":"branch-1"}`, true},
			{"panorama_get_post_rules", `{"device_group":"branch-1"}`, true},
			{"panorama_get_managed_devices", `{}`, false},
		},
	} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			f := newFirewall(t, model)
			c, direct := start(t, f.addr(), nil).Legacy(t, "panos", ownToken), unleaned(t, f)
			tools := c.Request("tools/list", `{}`).WantOK().Get("result.tools")
			for _, l := range lists {
				t.Run(l.tool, func(t *testing.T) {
					first := c.Call(l.tool, l.arguments).WantOK()
					wantTableOf(t, first, direct.Call(l.tool, l.arguments).WantOK())
					wantFit(t, tools.Get(`#(name=="`+l.tool+`").outputSchema`), first.Get("result.structuredContent"))
					before := f.requests.Load()
					again := c.Call(l.tool, l.arguments).WantOK()
					hit, asked := again.Get(cacheAge).Exists(), f.requests.Load() > before
					if hit != l.cached || asked == l.cached || again.Text() != first.Text() {
						t.Errorf("the repeat: hit %t, firewall asked %t, %s", hit, asked, again)
					}
				})
			}
			const address = "result.structuredContent.ip-address"
			c.Call("get_firewall_info", `{}`).WantOK().Want(address, harness.Quote(hostOf(f.addr())))
			direct.Call("get_firewall_info", `{}`).WantOK().Want(address, `"[REDACTED]"`)
		})
	}
}

func TestACommitNeedsTheChangeWindow(t *testing.T) {
	t.Parallel()
	f := newFirewall(t, "PA-440")
	openOn := func(days string) map[string]string {
		window := replace(t, exampleFile(t, windowFile), "Tuesday, Thursday", days)
		return map[string]string{windowFile: replace(t, replace(t, window, "from_hour: 20", "from_hour: 0"), "to_hour: 23", "to_hour: 24")}
	}
	gw := start(t, f.addr(), openOn(""))
	c := gw.Legacy(t, "panos", harness.Admin)
	for tool, arguments := range map[string]string{"commit": `{}`, "panorama_commit": `{}`, "panorama_push_to_devices": `{"device_group":"branch-1"}`} {
		if refusal := c.Call(tool, arguments).WantToolError("POLICY_DENIED"); !strings.Contains(refusal.Raw, "change window") {
			t.Errorf("%s: got %s", tool, refusal)
		}
		audit(t, gw).Await(harness.Fields{"tool": tool, "decision": "deny", "required_mode": "admin"})
	}
	if n := f.requests.Load(); n != 0 {
		t.Errorf("the firewall got %d requests", n)
	}

	gw = start(t, f.addr(), openOn("Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday"))
	gw.Legacy(t, "panos", harness.Admin).Call("commit", `{}`).WantOK()
	audit(t, gw).Await(harness.Fields{"tool": "commit"}).Want(harness.Fields{"decision": "allow", "success": "true"})
	if n := f.commits.Load(); n != 1 {
		t.Errorf("the firewall got %d commits", n)
	}
}

func TestADeadFirewallIsAFailureThatIsNotCached(t *testing.T) {
	t.Parallel()
	gw := start(t, harness.FreeAddr(t), nil)
	c := gw.Legacy(t, "panos", harness.Admin)
	seen := c.Call("server_status", `{}`).Body() + c.Call("list_firewalls", `{}`).Body()
	for _, tool := range []string{
		"get_security_rules", "get_nat_rules", "get_address_objects", "get_address_groups",
		"get_service_objects", "get_service_groups", "get_tags", "get_traffic_logs",
	} {
		for range 2 {
			reply := c.Call(tool, `{}`).Want(cacheAge, "")
			if !strings.Contains(reply.Text(), "refused") {
				t.Errorf("%s: got %s, want the server's own error", tool, reply)
			}
			seen += reply.Body()
		}
		for _, record := range audit(t, gw).AwaitCount(2, harness.Fields{"tool": tool}) {
			record.Want(harness.Fields{"decision": "allow", "success": "false", "cached": "false"})
		}
	}
	gw.Stop()
	seen += gw.Stdout() + gw.Stderr() + audit(t, gw).Text()
	if strings.Contains(seen, apiKey) || strings.Contains(seen, url.QueryEscape(apiKey)) {
		t.Error("the API key is in a reply or a log")
	}
}
