package team_namespaces_test

import data.toolgate

refused(server, groups, arguments) if {
	question := {"server": server, "kind": "tool", "caller": {"groups": groups}, "arguments": arguments}
	reasons := toolgate.deny with input as question with data.team_namespaces as {"a": ["a", "a-dev"], "b": ["b"]}
	"pass a namespace of one of your own teams" in reasons
}

test_own_namespaces_are_open if {
	not refused("kubernetes", ["a"], {"namespace": "a-dev"})
	not refused("kubernetes", ["a", "b"], {"namespace": "b"})
}

test_all_else_is_refused if {
	refused("kubernetes", ["a"], {})
	refused("kubernetes", [], {"namespace": "a"})
	every namespace in ["b", "a-prod", "", "*", ["a"], null, 1] {
		refused("kubernetes", ["a"], {"namespace": namespace})
	}
}

test_other_servers_are_left_alone if not refused("wiki", ["a"], {})
