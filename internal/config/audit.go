package config

// Audit says where the audit log goes.
type Audit struct {
	// File is "" for the standard stream.
	File        string
	RotateBytes int64
	Keep        int
	RedactKeys  []string
}

// Tracing says where spans go. The standard OTEL_* variables fill in the rest.
type Tracing struct {
	Endpoint, Protocol string
	// Envoy is set if Envoy sends spans of its own.
	Envoy bool
}

func (a *Audit) read(v value) {
	v.object(fields{
		"file": func(v value) {
			if v.text() != "-" {
				a.File = v.file()
			}
		},
		"rotate": func(v value) {
			v.object(fields{"size": set(&a.RotateBytes, value.size), "keep": set(&a.Keep, value.count)})
		},
		"redactKeys": set(&a.RedactKeys, list(value.text)),
	})
}

func (t *Tracing) read(v value) {
	v.object(fields{
		"endpoint": func(v value) {
			if endpoint := v.httpURL(); endpoint != nil {
				t.Endpoint = endpoint.String()
			}
		},
		"protocol": set(&t.Protocol, oneOf("grpc", "http/protobuf")),
		"envoy":    set(&t.Envoy, value.boolean),
	})
}
