//go:build heavy

package panos

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// listLength is how many entries each of the mock's lists has.
const listLength = 30

// firewall is a mock of the XML API.
type firewall struct {
	*httptest.Server
	model             string
	requests, commits atomic.Int64
}

func newFirewall(t *testing.T, model string) *firewall {
	t.Helper()
	f := &firewall{model: model}
	f.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requests.Add(1)
		r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
		if r.FormValue("key") != apiKey {
			t.Error("the firewall was not sent its key")
		}
		w.Header().Set("Content-Type", "application/xml; charset=UTF-8")
		if _, err := io.WriteString(w, `<response status="success"><result>`+f.answer(r)+`</result></response>`); err != nil { //nolint:gosec // Canned XML.
			t.Error(err)
		}
	}))
	t.Cleanup(f.Close)
	return f
}

func (f *firewall) addr() string { return f.Listener.Addr().String() }

// entries repeats an entry, in which # stands for its number.
func entries(entry string) string {
	var all strings.Builder
	for i := range listLength {
		all.WriteString(strings.ReplaceAll(entry, "#", fmt.Sprint(i)))
	}
	return all.String()
}

const ruleMatch = `<from><member>trust</member></from><to><member>untrust</member></to>` +
	`<source><member>10.1.#.0/24</member></source><destination><member>any</member></destination>`

// configured has an entry for each end of an XPath.
var configured = map[string]string{
	"/security/rules": `<entry name="rule-#" uuid="uuid-#">` + ruleMatch + `<application><member>ssl</member></application>` +
		`<service><member>any</member></service><action>allow</action></entry>`,
	"/nat/rules":     `<entry name="nat-#">` + ruleMatch + `<service>any</service></entry>`,
	"/address":       `<entry name="host-#"><ip-netmask>10.2.0.#</ip-netmask><description>Host #</description></entry>`,
	"/address-group": `<entry name="hosts-#"><static><member>host-#</member></static></entry>`,
	"/service":       `<entry name="tcp-#"><protocol><tcp><port>80#</port></tcp></protocol></entry>`,
	"/service-group": `<entry name="ports-#"><members><member>tcp-#</member></members></entry>`,
	"/device-group":  `<entry name="branch-#"/>`,
	"/tag":           `<entry name="tag-#"><color>color1</color><comments>Tag #</comments></entry>`,
}

// shown has the answer to each start of an operational command.
var shown = map[string]string{
	"<show><interface>": `<ifnet>` + entries(`<entry><name>ethernet1/#</name><ip>10.3.#.1/24</ip><zone>trust</zone><vsys>1</vsys></entry>`) + `</ifnet>`,
	"<show><routing>":   entries(`<entry><destination>10.4.#.0/24</destination><nexthop>10.3.0.2</nexthop><metric>10</metric><flags>A S</flags></entry>`),
	"<show><arp>":       `<entries>` + entries(`<entry><ip>10.5.0.#</ip><mac>00:00:5e:00:53:01</mac><status>c</status><ttl>900</ttl></entry>`) + `</entries>`,
	"<show><session>":   entries(`<entry><idx>#</idx><application>ssl</application><state>ACTIVE</state><dst>10.6.0.#</dst></entry>`),
	"<show><devices>":   `<devices>` + entries(`<entry name="00#"><serial>00#</serial><hostname>fw-#</hostname><connected>yes</connected></entry>`) + `</devices>`,
}

func (f *firewall) answer(r *http.Request) string {
	command, xpath := r.FormValue("cmd"), r.FormValue("xpath")
	switch {
	case r.FormValue("type") == "commit":
		f.commits.Add(1)
		return `<msg><line>Commit job enqueued with jobid 7</line></msg><job>7</job>`
	case strings.HasPrefix(command, "<show><system><info"):
		return `<system><hostname>edge</hostname><model>` + f.model + `</model><serial>0001</serial><sw-version>11.1.0</sw-version>` +
			`<ip-address>` + hostOf(r.Host) + `</ip-address><app-version>8800-1</app-version><multi-vsys>off</multi-vsys></system>`
	}
	for end, entry := range configured {
		if strings.HasSuffix(xpath, end) {
			tag := end[strings.LastIndex(end, "/")+1:]
			return "<" + tag + ">" + entries(entry) + "</" + tag + ">"
		}
	}
	for begin, result := range shown {
		if strings.HasPrefix(command, begin) {
			return result
		}
	}
	return ""
}
