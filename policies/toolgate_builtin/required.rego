package toolgate_builtin

# METADATA
# description: |
#   The mode of the last entry that matches the name. With no such entry,
#   protocol traffic needs read and all else needs admin.
# scope: document
default required_mode := "admin"

required_mode := _matched[count(_matched) - 1] if {
	count(_matched) > 0
} else := "read" if {
	input.kind == "method"
	_is_protocol(input.name)
}

# The config holds only the entries that give a mode, in their order.
_matched := [entry.mode |
	some entry in _server.entries[input.kind]
	some pattern in entry.match
	glob.match(pattern, null, input.name)
]

_is_protocol(name) if startswith(name, "notifications/")

_is_protocol(name) if name in {
	"initialize", "server/discover", "ping", "logging/setLevel", "subscriptions/listen",
	"tools/list", "prompts/list", "resources/list", "resources/templates/list",
	"tasks/get", "tasks/result", "tasks/cancel", "tasks/list", "tasks/update",
	# These have no method: opening a stream, ending a session, answering the server.
	"GET", "DELETE", "reply",
}
