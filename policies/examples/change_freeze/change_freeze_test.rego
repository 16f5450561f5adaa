package change_freeze_test

import data.toolgate

frozen(at, needs, groups) if {
	now := time.parse_rfc3339_ns(at)
	reasons := toolgate.deny with input as {"caller": {"groups": groups}}
		with toolgate.required_mode as needs
		with time.now_ns as now
	"changes are frozen from 20 December to 4 January" in reasons
}

test_the_first_and_last_second_are_frozen if {
	frozen("2027-12-20T00:00:00Z", "standard", [])
	frozen("2028-01-04T23:59:59Z", "admin", ["sre"])
}

test_before_and_after_are_open if {
	not frozen("2027-12-19T23:59:59Z", "full", [])
	not frozen("2028-01-05T00:00:00Z", "full", [])
}

test_reads_go_on if not frozen("2027-12-25T12:00:00Z", "read", [])

test_incident_commanders_go_on if not frozen("2027-12-25T12:00:00Z", "full", ["incident-commanders"])
