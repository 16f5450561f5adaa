package toolgate

deny contains "changes are frozen from 20 December to 4 January" if {
	required_mode != "read"
	not "incident-commanders" in input.caller.groups
	now := time.now_ns()
	now >= time.parse_rfc3339_ns("2027-12-20T00:00:00Z")
	now < time.parse_rfc3339_ns("2028-01-05T00:00:00Z")
}
