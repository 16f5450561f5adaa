package required_ticket_test

import data.toolgate

refused(needs, arguments) if {
	reasons := toolgate.deny with input as {"kind": "tool", "arguments": arguments}
		with toolgate.required_mode as needs
	"outside dev and test, pass a change ticket such as CHG123" in reasons
}

test_a_ticket_opens_production if not refused("full", {"env": "prod", "ticket": "CHG42"})

test_dev_needs_no_ticket if not refused("full", {"env": "dev"})

test_reads_need_no_ticket if not refused("read", {"env": "prod"})

test_any_other_env_needs_a_ticket if {
	refused("full", {})
	every env in ["prod", "Prod", "dev ", "", ["dev"], null, 1] {
		refused("full", {"env": env})
	}
}

test_only_a_whole_ticket_counts if {
	every ticket in ["", "CHG", "no CHG1", "CHG1\n", ["CHG1"], 42, true, null] {
		refused("full", {"env": "prod", "ticket": ticket})
	}
}
