package demo

import (
	"bytes"
	_ "embed"
	"net"
	"os"
	"path/filepath"
	"text/template"

	"toolgate/internal/config"
)

//go:embed files/toolgate.yaml
var configTemplate string

//go:embed files/policy.rego
var policyText string

// writeConfig fills the stage's folder with what an operator would write, and loads it.
func (s *stage) writeConfig() (*config.Config, error) {
	listen, err := freeAddress()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	values := struct{ Listen, ServerURL string }{listen, s.serverURL}
	if err := template.Must(template.New("config").Parse(configTemplate)).Execute(&text, values); err != nil {
		return nil, err
	}
	for name, content := range map[string]string{
		"toolgate.yaml": text.String(),
		"policy.rego":   policyText,
		"reader.token":  s.reader.token,
		"admin.token":   s.admin.token,
		"ops.key":       s.serverKey,
	} {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	return config.Load(filepath.Join(s.dir, "toolgate.yaml"))
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
