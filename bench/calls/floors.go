package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// play runs one of the benchmark's own programs. Each has a process, so that its CPU time is its own.
func play(role string, args []string) error {
	network, address := "tcp", args[0]
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		network, address = "unix", path
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	switch role {
	case "server":
		return http.Serve(listener, mcpServer())
	case "proxy":
		return http.Serve(listener, bareProxy(args[1]))
	case "yes":
		server := grpc.NewServer(grpc.NumStreamWorkers(64))
		authv3.RegisterAuthorizationServer(server, yes{})
		return server.Serve(listener)
	}
	return collect(listener, args[1])
}

func bareProxy(server string) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite:    func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", server },
		Transport:  &http.Transport{MaxIdleConnsPerHost: 256},
		BufferPool: &buffers{sync.Pool{New: func() any { return new([32 << 10]byte) }}},
		ErrorLog:   log.New(io.Discard, "", 0),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Or a reply that overtakes the end of its request would have its connection dropped.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	})
}

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte     { return b.pool.Get().(*[32 << 10]byte)[:] }
func (b *buffers) Put(used []byte) { b.pool.Put((*[32 << 10]byte)(used)) }

type yes struct{}

func (yes) Check(context.Context, *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	return new(authv3.CheckResponse), nil
}

// collect counts the spans that arrive by OTLP for each service, and tells a count at /<service> on another address.
func collect(listener net.Listener, report string) error {
	var counter spanCounter
	go func() {
		log.Fatal(http.ListenAndServe(report, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, counter.of(r.URL.Path[1:]).Load())
		})))
	}()
	return grpc.NewServer(grpc.MaxRecvMsgSize(64<<20), grpc.ForceServerCodecV2(&counter), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		return errors.Join(stream.RecvMsg(nil), stream.SendMsg(new(collectorpb.ExportTraceServiceResponse)))
	})).Serve(listener)
}

// spanCounter is a codec that counts and does not decode: a real collector has a machine of its own.
type spanCounter struct{ counts sync.Map }

func (c *spanCounter) of(service string) *atomic.Int64 {
	count, _ := c.counts.LoadOrStore(service, new(atomic.Int64))
	return count.(*atomic.Int64)
}

func (*spanCounter) Name() string                         { return "proto" }
func (*spanCounter) Marshal(any) (mem.BufferSlice, error) { return nil, nil }

var serviceName = regexp.MustCompile(`bench-[a-z0-9-]+-(mcpfilter|extauthz|envoy)`)

func (c *spanCounter) Unmarshal(data mem.BufferSlice, _ any) error {
	for resource := range field(data.Materialize(), 1) {
		var name []byte
		for attributes := range field(resource, 1) {
			name = serviceName.Find(attributes)
		}
		count := c.of(string(name))
		for scope := range field(resource, 2) {
			for range field(scope, 2) {
				count.Add(1)
			}
		}
	}
	return nil
}

// field yields the messages in one field of a message.
func field(message []byte, want protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(message) > 0 {
			number, kind, size := protowire.ConsumeField(message)
			if size < 0 {
				return
			}
			if number == want && kind == protowire.BytesType {
				if inner, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):]); !yield(inner) {
					return
				}
			}
			message = message[size:]
		}
	}
}
