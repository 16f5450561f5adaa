package change_window_test

import data.toolgate

# The tests bring their own window, so that you can change data.yaml. 5 January 2027 is a Tuesday.
evening := {"days": ["Tuesday"], "from_hour": 20, "to_hour": 23, "zone": "UTC"}

refused(tool, at, window) if {
	now := time.parse_rfc3339_ns(at)
	reasons := toolgate.deny with input as {"server": "panos", "kind": "tool", "name": tool}
		with data.change_window as window
		with time.now_ns as now
	some reason in reasons
	contains(reason, "change window")
}

test_the_first_and_last_second_are_open if {
	not refused("commit", "2027-01-05T20:00:00Z", evening)
	not refused("commit", "2027-01-05T22:59:59Z", evening)
}

test_before_and_after_are_closed if {
	refused("commit", "2027-01-05T19:59:59Z", evening)
	refused("commit", "2027-01-05T23:00:00Z", evening)
}

test_another_day_is_closed_for_every_commit_and_push if {
	every tool in ["commit", "panorama_commit", "panorama_push_to_devices"] {
		refused(tool, "2027-01-06T21:00:00Z", evening)
	}
}

test_day_and_hour_are_those_of_the_zone if {
	new_york := object.union(evening, {"zone": "America/New_York"})
	not refused("commit", "2027-01-06T02:00:00Z", new_york)
	refused("commit", "2027-01-05T21:00:00Z", new_york)
}

test_no_window_is_closed if refused("commit", "2027-01-05T21:00:00Z", {})

test_edits_go_on if not refused("add_security_rule", "2027-01-06T21:00:00Z", evening)
