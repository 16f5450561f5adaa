package upstream

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"

	"toolgate/internal/config"
	"toolgate/internal/oauth"
	"toolgate/mcpfilter/call"
)

const (
	connectTimeout  = 3 * time.Second
	idleConnections = 256
	idleTimeout     = 30 * time.Second
	maxHeaderBytes  = 64 << 10
)

// endpoint makes HTTP requests to one server, with its credentials.
type endpoint struct {
	server    *config.Server
	agent     []string
	transport *http.Transport
	// tokens is nil unless the server has oauth.
	tokens *oauth.Source
}

func newEndpoint(server *config.Server, agent string) (*endpoint, error) {
	tlsConfig, err := server.TLS.Client()
	if err != nil {
		return nil, err
	}
	e := &endpoint{server: server, agent: []string{agent}, transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:        tlsConfig,
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    idleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}}
	return e, e.authenticate(http.Header{})
}

// sameAs reports whether e reaches the server as other does, and so may keep its
// connections and tokens.
func (e *endpoint) sameAs(other *endpoint) bool {
	return e.server.Reach == other.server.Reach && e.tokens.SameTrust(other.tokens) &&
		e.transport.TLSClientConfig.RootCAs.Equal(other.transport.TLSClientConfig.RootCAs)
}

func (e *endpoint) closeIdle() {
	e.transport.CloseIdleConnections()
	e.tokens.Close()
}

func (e *endpoint) authenticate(header http.Header) error {
	for name, source := range e.server.Headers {
		value, err := source.Get()
		if err != nil {
			return fmt.Errorf("headers.%s: %w", name, err)
		}
		if !httpguts.ValidHeaderFieldValue(value.Reveal()) {
			return fmt.Errorf("headers.%s: %s holds a line break or a control character", name, source)
		}
		header[name] = []string{value.Reveal()}
	}
	return nil
}

// do makes one request. Its errors are faults.
func (e *endpoint) do(ctx context.Context, c *call.Call, method string, header http.Header, body []byte) (*http.Response, error) {
	header["User-Agent"] = e.agent
	if err := e.authenticate(header); err != nil {
		return nil, unauthorized(err)
	}
	if e.tokens != nil {
		return e.sendWithToken(ctx, c, method, header, body)
	}
	return e.send(ctx, c, method, header, body)
}

func (e *endpoint) send(ctx context.Context, c *call.Call, method string, header http.Header, body []byte) (*http.Response, error) {
	response, err := e.roundTrip(ctx, method, e.server.URL, header, body)
	if err == nil && (response.StatusCode == http.StatusTemporaryRedirect || response.StatusCode == http.StatusPermanentRedirect) {
		if target, ok := e.sameOrigin(response); ok {
			_ = response.Body.Close()
			response, err = e.roundTrip(ctx, method, target, header, body)
		}
	}
	switch {
	case err == nil:
		return response, nil
	case neverSent(err):
		return nil, unreachable(err)
	}
	return nil, cutOff(c, err)
}

func (e *endpoint) roundTrip(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL, request.Header, request.Host = target, header, header.Get("Host")
	return e.transport.RoundTrip(request)
}

// sameOrigin returns where a redirect leads, unless that would carry the
// server's key elsewhere. A server builds the address from the Host that it saw.
func (e *endpoint) sameOrigin(response *http.Response) (*url.URL, bool) {
	own := e.server.URL
	target, err := response.Location()
	if err != nil || target.User != nil || target.Scheme != own.Scheme || target.Host != own.Host && target.Host != response.Request.Host {
		return nil, false
	}
	target.Host = own.Host
	return target, true
}

func neverSent(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op == "dial" || failed.Op == "proxyconnect" || failed.Op == "remote error"
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || plain
}
