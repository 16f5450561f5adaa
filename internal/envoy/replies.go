package envoy

import (
	"fmt"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	celv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/filters/cel/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
)

// JSON-RPC's error codes.
const (
	invalidRequest = -32600
	internalError  = -32603
)

// localReplies words Envoy's own answers as JSON-RPC errors. The first match wins.
func localReplies(requestBytes int64) *hcmv3.LocalReplyConfig {
	return &hcmv3.LocalReplyConfig{Mappers: []*hcmv3.ResponseMapper{
		reply("response.code == 413", invalidRequest,
			fmt.Sprintf("the request body is larger than %d bytes (limits.requestBytes)", requestBytes)),
		reply("response.code == 408", invalidRequest, "the request timed out"),
		reply("response.code == 431", invalidRequest, "the request's headers are too large or too many"),
		reply("response.code < 500", invalidRequest, "the request's path, headers or framing are not valid"),
		reply("response.code_details == 'ext_authz_error'", internalError,
			"toolgate cannot check requests at the moment; this one was not forwarded"),
		reply("response.code >= 500", internalError, "toolgate is unavailable"),
	}}
}

func reply(condition string, code int, message string) *hcmv3.ResponseMapper {
	return &hcmv3.ResponseMapper{
		// To Envoy a denial by extauthz is a local reply too, and only its details tell it apart.
		Filter: when("response.code_details != 'ext_authz_denied' && " + condition),
		BodyFormatOverride: &corev3.SubstitutionFormatString{
			ContentType: "application/json",
			Format: &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: inline(
				fmt.Sprintf(`{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, message),
			)},
		},
	}
}

// when matches the requests for which a CEL expression holds.
func when(expression string) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_ExtensionFilter{
		ExtensionFilter: &accesslogv3.ExtensionFilter{
			Name:       "envoy.access_loggers.extension_filters.cel",
			ConfigType: &accesslogv3.ExtensionFilter_TypedConfig{TypedConfig: pack(&celv3.ExpressionFilter{Expression: expression})},
		},
	}}
}
