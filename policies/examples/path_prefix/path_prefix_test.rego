package path_prefix_test

import data.toolgate

refused(server, arguments) if {
	reasons := toolgate.deny with input as {"server": server, "kind": "tool", "arguments": arguments}
	"pass a plain path below /srv/shared/" in reasons
}

test_paths_below_the_folder_are_open if {
	not refused("files", {"path": "/srv/shared/notes/today.md"})
	not refused("files", {"path": "/srv/shared/v1..v2.diff"})
}

test_paths_that_leave_it_are_refused if {
	every path in [
		"/srv/private/a", "/srv/shared-old/a", "srv/shared/a", "/srv/shared/../private/a", "/srv/shared/..",
		"/srv/shared/%2e%2e/a", `/srv/shared/..\a`, "/srv/shared/a\n", "/srv/shared/a\u0000",
	] {
		refused("files", {"path": path})
	}
}

test_a_path_must_be_there_and_be_a_string if {
	refused("files", {})
	every path in [["/srv/shared/a"], {}, null, true, 1] {
		refused("files", {"path": path})
	}
}

test_other_servers_are_left_alone if not refused("wiki", {})
