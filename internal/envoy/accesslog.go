package envoy

import (
	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	filev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/file/v3"
	streamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/stream/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

// pathWithoutQuery stands for the URL in logs and spans, because callers put tokens in queries.
const pathWithoutQuery = "%PATH(NQ)%"

// accessLog records what the audit log cannot: the requests that Envoy itself refused or failed.
// A client that leaves is no failure.
func accessLog(path string) []*accesslogv3.AccessLog {
	if path == "" {
		return nil
	}
	name, sink := logSink(path)
	return []*accesslogv3.AccessLog{{
		Name: name,
		Filter: when("!(response.code_details in " +
			"['via_upstream', 'ext_authz_denied', 'downstream_remote_disconnect', 'http2.remote_reset'])"),
		ConfigType: &accesslogv3.AccessLog_TypedConfig{TypedConfig: pack(sink)},
	}}
}

// logSink does not open the standard streams by path, which fails where they are sockets, as under systemd.
func logSink(path string) (string, proto.Message) {
	format := logFormat()
	switch path {
	case "/dev/stdout":
		return "envoy.access_loggers.stdout", &streamv3.StdoutAccessLog{AccessLogFormat: &streamv3.StdoutAccessLog_LogFormat{LogFormat: format}}
	case "/dev/stderr":
		return "envoy.access_loggers.stderr", &streamv3.StderrAccessLog{AccessLogFormat: &streamv3.StderrAccessLog_LogFormat{LogFormat: format}}
	}
	return "envoy.access_loggers.file", &filev3.FileAccessLog{Path: path, AccessLogFormat: &filev3.FileAccessLog_LogFormat{LogFormat: format}}
}

func logFormat() *corev3.SubstitutionFormatString {
	text := structpb.NewStringValue
	return &corev3.SubstitutionFormatString{Format: &corev3.SubstitutionFormatString_JsonFormat{
		JsonFormat: &structpb.Struct{Fields: map[string]*structpb.Value{
			"ts":          text("%START_TIME%"),
			"source":      text("envoy"),
			"request_id":  text("%REQ(X-REQUEST-ID)%"),
			"client":      text("%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"),
			"http_method": text("%REQ(:METHOD)%"),
			"path":        text(pathWithoutQuery),
			"status":      text("%RESPONSE_CODE%"),
			"reason":      text("%RESPONSE_CODE_DETAILS%"),
			"duration_ms": text("%DURATION%"),
		}},
	}}
}
